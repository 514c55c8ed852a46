"""What a record takes in a store grows with the sum of its fields, and not with their product."""

import random
import sqlite3
import string
from contextlib import closing

import bson
import pytest
from pymongo import MongoClient

from tests.conformance.matrix import on_each_database
from tests.executors.stores.mongo.support import WORDS

pytestmark = on_each_database

SHORT = {"id": "r", "text": "note"}


def letters(chance, count):
    return "".join(chance.choices(chance.choice([string.ascii_lowercase, "жщю", "𠀀𠀁"]), k=count))


def names(chance, count, longest):
    return [letters(chance, chance.randint(1, longest)) + str(n) for n in range(count)]


def large_fields(chance, earlier_ids):
    """Each way in which a record can be large apart from its text."""
    for name in ("id", "actor", "thread", "kind", "key"):
        yield {name: letters(chance, 1000)}
    yield {"key": "k", "key_scope": letters(chance, 1000)}
    for name in ("title", "source"):
        yield {name: letters(chance, 5000)}
    yield {"keywords": names(chance, 60, 200)}
    yield {"replaces": earlier_ids}
    yield {"visibility": "group", "audience": names(chance, 200, 20)}
    yield {"metadata": {"one": letters(chance, 9000)}}
    yield {"metadata": {"list": names(chance, 400, 9)}}
    yield {"metadata": {name: {"in": name} for name in names(chance, 200, 20)}}


@pytest.fixture
def stored_bytes(request, tmp_path):
    """Measures the content of every table or collection that holds records."""

    def in_sqlite():
        with closing(sqlite3.connect(tmp_path / "memory.db")) as file:
            rows = file.execute("SELECT * FROM records").fetchall()
        return sum(len(v if isinstance(v, bytes) else str(v).encode()) for r in rows for v in r)

    def in_mongodb():
        with MongoClient(request.getfixturevalue("standalone_store")) as client:
            database = client.get_default_database()
            held = (database[f"recallplan_{name}"].find() for name in ("records", "passages"))
            return sum(len(bson.encode(document)) for each in held for document in each)

    return in_sqlite if request.node.callspec.id.startswith("sqlite") else in_mongodb


@pytest.mark.parametrize("seed", range(2))
def test_stored_size_is_linear_in_the_input(connect, stored_bytes, seed):
    chance, memory = random.Random(seed), connect(embedder=WORDS)
    earlier = memory.add_many({"id": id, "text": "old"} for id in names(chance, 30, 300))
    empty = stored_bytes()

    def size(**fields):
        id = memory.add(**SHORT | fields)
        taken = stored_bytes() - empty
        memory.delete(id)
        return taken

    paragraphs = [" ".join(["kettle", word] * 70) for word in chance.choices(["tea", "pot"], k=40)]
    text = "\n\n".join(paragraphs)
    text_alone = size(text=text)
    assert text_alone < 5 * len(text)
    for fields in large_fields(chance, earlier):
        alone = size(**fields)
        assert alone < 20 * len(repr(fields).encode())
        # Each passage may hold a kilobyte of tags, and next to nothing of any other field.
        allowance = len(paragraphs) * (1100 if fields.keys() & {"metadata", "audience"} else 100)
        assert size(text=text, **fields) < text_alone + 2 * alone + allowance, list(fields)
    assert stored_bytes() == empty
