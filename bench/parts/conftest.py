from collections.abc import Iterator

import pytest

from bench.chatlog import END, ChatLog
from bench.parts.samples import QUESTIONS, embed, sources
from retrieval import Memory

_SOURCE_TURNS = 2000


@pytest.fixture(scope="session", params=[1000, 20_000], ids="{} records".format)
def store(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> str:
    """A SQLite file that no benchmark changes."""
    path = str(tmp_path_factory.mktemp("store") / "memory.db")
    with Memory(path, embedder=embed) as memory:
        memory.add_many(ChatLog(sources(_SOURCE_TURNS), request.param).records())
    return path


@pytest.fixture(scope="session")
def memory(store: str) -> Iterator[Memory]:
    """With its index loaded and its result cache off."""
    with Memory(store, embedder=embed, clock=lambda: END, cache=False) as memory:
        memory.search(QUESTIONS["direct"])
        yield memory


@pytest.fixture(params=QUESTIONS)
def question(request: pytest.FixtureRequest) -> str:
    return QUESTIONS[request.param]
