"""What the MongoDB tests share: a quick embedder, and ways to watch and disturb a server."""

import zlib
from contextlib import contextmanager

import numpy as np
from pymongo import MongoClient, monitoring

from executors.drivers.steps import run
from retrieval import Embedder, Settings
from tests.toy_models import store_of

DIMENSIONS = 48


def embed(texts):
    """Sums a fixed random vector for each word, so texts that share words lie close."""
    return [sum(map(_word_vector, text.lower().split())) for text in texts]


def _word_vector(word):
    return np.random.default_rng(zlib.crc32(word.encode())).standard_normal(DIMENSIONS)


WORDS = Embedder("words", embed)

# So shallow that a few dozen records overflow a pass.
ON_NODES = Settings(pass_depth=4, search_nodes="always")
TOO_LARGE = Settings(pass_depth=4, memory_budget=1)
FILLER = "\n\n".join(f"filler{n} " * 90 for n in range(3))


def stocked(memory):
    memory.add_many({"text": f"green tea {n}", "metadata": {"n": n}} for n in range(50))
    # Nearer to "silver samovar" than the first passage of a long record is.
    memory.add_many({"text": f"silver spoon {n}"} for n in range(20))
    memory.add("blue kettle", id="kettle", actor="Bo", metadata={"n": 100, "room": "hall"})
    return memory


def ids(response):
    return [hit.id for hit in response.hits]


def paths(response):
    """The paths that answered the text and vector passes."""
    return {each.path for each in response.passes if each.kind in ("text", "vector")}


def best(memory, question="blue kettle", **options):
    response = memory.search(question, k=1, mode="direct", **options)
    assert response.degraded is None
    return ids(response), paths(response)


def nearest(memory, text):
    """The best hit by vector alone: no record has the question's word."""
    return best(memory, "zzz", vector=embed([text])[0])


def mirrored(memory):
    """The id and text of every record, as searches see them."""
    response = memory.search("entry", k=1000, diversity=0, mode="direct")
    return {hit.id: hit.text for hit in response.hits}


def view_of(memory, viewer=None):
    return run(store_of(memory).view(memory.tenant, viewer))


def with_options(address, **options):
    query = "&".join(f"{name}={value}" for name, value in options.items())
    return f"{address}{'&' if '?' in address else '?'}{query}"


class Commands(monitoring.CommandListener):
    """Notes each command that a client sends, and calls `before` with it."""

    def __init__(self):
        self.sent = []
        self.before = lambda command: None

    @property
    def names(self):
        return [next(iter(command)) for command in self.sent]

    def started(self, event):
        self.sent.append(event.command)
        self.before(event.command)

    def succeeded(self, event):
        pass

    def failed(self, event):
        pass


@contextmanager
def failing(address, application, commands, mode, **data):
    """Make the server fail `commands` from clients with that `appName`. Checks that some did."""
    with MongoClient(address) as client:
        configure = client.admin.command
        data |= {"failCommands": commands, "appName": application}
        before = configure("configureFailPoint", "failCommand", mode=mode, data=data)["count"]
        try:
            yield
        finally:
            after = configure("configureFailPoint", "failCommand", mode="off")["count"]
    assert after > before, "no command met the fail point"
