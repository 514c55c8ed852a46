"""Deleted text leaves the process: its indexes and caches."""

import gc
import secrets
import sys

import pytest

from retrieval import Memory
from tests.conformance import conftest as stores
from tests.faults.support import TOY

PACKAGES = ("planner", "executors", "retrieval")


@pytest.fixture(params=[stores.sqlite, stores.mongodb], ids=lambda store: store.__name__)
def connect(request):
    yield from stores.connections(request)


def in_process(memory, halves, between=" "):
    """Whether the memory or one of our modules leads to the two halves in a row.

    The test itself never keeps them joined.
    """
    waiting, seen = [memory], set()
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] in PACKAGES:
            waiting.append(module)
        else:  # the other libraries of a test run take seconds to search
            seen |= {id(module), id(getattr(module, "__dict__", None))}
    text = between.join(halves)
    while waiting:
        each = waiting.pop()
        if id(each) not in seen:
            seen.add(id(each))
            if type(each) in (str, bytes):  # isinstance raises on a dead weak proxy
                if (text if isinstance(each, str) else text.encode()) in each:
                    return True
            else:
                waiting += gc.get_referents(each)
                if type(each) is dict:  # keys that are text are not referents
                    waiting += each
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
    assert in_process(memory, halves)

    delete(memory)

    assert not in_process(memory, halves)


def test_what_a_viewer_said_of_themselves_goes_too():
    halves = secrets.token_hex(8), secrets.token_hex(8)
    with Memory(":memory:", embedder=None) as memory:
        ana = memory.as_viewer("ana")
        ana.add("I live in Leeds")
        id = memory.as_viewer("bo").add(f"I live in Porto, {' '.join(halves)}")
        assert ana.search("where do I live?").hits
        assert in_process(memory, halves)

        memory.delete(id)

        assert not in_process(memory, halves)


def test_a_dropped_tenants_questions_go_too():
    halves = secrets.token_hex(8), secrets.token_hex(8)
    with Memory(":memory:", embedder=TOY) as memory:
        memory.add("I like boats")
        memory.search(" ".join(halves))
        assert in_process(memory, halves)

        memory.drop_tenant()

        assert not in_process(memory, halves)


def test_a_single_word_goes_too():
    halves = secrets.token_hex(8), secrets.token_hex(8)
    with Memory(":memory:", embedder=None) as memory:
        id = memory.add(f"The password is {''.join(halves)}")
        assert memory.search("password").hits
        assert in_process(memory, halves, "")

        memory.delete(id)

        assert not in_process(memory, halves, "")
