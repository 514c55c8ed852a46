"""Deleted text leaves the process: its indexes and caches."""

import gc
import secrets

import pytest

from retrieval import Memory
from tests.conformance import conftest as stores
from tests.faults.support import TOY


@pytest.fixture(params=[stores.sqlite, stores.mongodb], ids=lambda store: store.__name__)
def connect(request):
    yield from stores.connections(request)


def in_process(halves, between=" "):
    """Whether any object holds the two halves in a row. The test itself never keeps them joined."""
    gc.collect()
    text, waiting, seen = between.join(halves), gc.get_objects(), set()
    while waiting:
        each = waiting.pop()
        if id(each) not in seen and each is not text:
            seen.add(id(each))
            if type(each) in (str, bytes):  # isinstance raises on a dead weak proxy
                if (text if isinstance(each, str) else text.encode()) in each:
                    return True
            else:
                waiting += gc.get_referents(each)
                waiting += (
                    each if type(each) is dict else ()
                )  # keys that are text are not referents
    return False


@pytest.mark.parametrize(
    "delete",
    [lambda m: m.delete("a"), lambda m: m.delete(where={"thread": "t"}), Memory.drop_tenant],
    ids=["id", "filter", "tenant"],
)
def test_deleted_text_is_in_no_index_or_cache(connect, delete):
    halves = secrets.token_hex(8), secrets.token_hex(8)
    memory = connect(embedder=None, clock=lambda: "2026-03-10")
    memory.add("I like boats", actor="Ana")
    memory.add(
        f"Ana bought a boat yesterday, {' '.join(halves)}",
        id="a",
        actor="Bo",
        thread="t",
        metadata={"note": " ".join(halves)},
    )
    memory.working_set.pin("a")
    for where in (None, {"text": {"$ne": "x"}}, {"metadata.note": {"$exists": True}}):
        assert memory.context("which boat did Ana buy in March?", where=where).hits
    assert in_process(halves)

    delete(memory)

    assert not in_process(halves)


def test_a_dropped_tenants_questions_go_too():
    halves = secrets.token_hex(8), secrets.token_hex(8)
    with Memory(":memory:", embedder=TOY) as memory:
        memory.add("I like boats")
        memory.search(" ".join(halves))
        assert in_process(halves)

        memory.drop_tenant()

        assert not in_process(halves)


def test_a_single_word_goes_too():
    halves = secrets.token_hex(8), secrets.token_hex(8)
    with Memory(":memory:", embedder=None) as memory:
        id = memory.add(f"The password is {''.join(halves)}")
        assert memory.search("password").hits

        memory.delete(id)

        assert not in_process(halves, "")
