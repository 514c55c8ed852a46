from concurrent.futures import ThreadPoolExecutor

import pytest

from retrieval import InputError, NotFoundError, Settings
from tests.conformance.matrix import on_each_search_path, on_each_write_path


def filled(connect, capacity=3):
    memory = connect(embedder=None, settings=Settings(working_set=capacity))
    memory.add_many({"id": id, "text": f"note {id}", "actor": id} for id in "abcdef")
    return memory


def ids(memory, **options):
    return "".join(record.id for record in memory.working_set.records(**options))


@on_each_write_path
def test_the_least_recently_used_goes_but_never_a_pinned_one(connect):
    memory = filled(connect)
    memory.working_set.pin("a")
    for id in "bcbd":
        memory.working_set.touch(id)
    assert (ids(memory), ids(memory, pinned=True)) == ("dba", "a")

    memory.working_set.unpin("a")
    memory.working_set.touch("e")

    assert ids(connect(embedder=None)) == "edb"
    assert ids(memory.for_tenant("other")) == ""


def test_it_holds_twenty_by_default_and_loses_no_concurrent_touch(connect):
    clients = [connect(embedder=None) for _ in range(2)]
    added = clients[0].add_many({"text": f"note {n}"} for n in range(25))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: clients[n % 2].working_set.touch(added[n]), range(12)))
    assert {record.id for record in clients[0].working_set.records()} == set(added[:12])

    clients[0].working_set.touch(*added)
    assert len(clients[1].working_set.records()) == 20


@on_each_write_path
def test_a_refusal_changes_nothing_and_a_deleted_record_frees_its_place(connect):
    memory = filled(connect)
    memory.working_set.pin("a", "b", "c")

    with pytest.raises(InputError, match="4 would be pinned"):
        memory.working_set.pin("d")
    with pytest.raises(NotFoundError, match="'z'"):
        memory.working_set.touch("b", "z")
    with pytest.raises(InputError, match="pinned"):
        memory.working_set.records(pinned="yes")
    assert ids(memory) == "abc"

    memory.delete("b")
    memory.add("another note", id="b")
    memory.working_set.pin("d")
    assert ids(memory) == "dac"

    memory.working_set.clear()
    assert (ids(memory), memory.count()) == ("", 6)


@on_each_search_path
def test_context_shows_it_as_it_is_now_and_within_the_callers_filter(connect):
    memory, other = filled(connect), connect(embedder=None)
    assert "note a" not in memory.context("weather").text

    other.working_set.pin("a")
    other.working_set.touch("b")
    text = memory.context("weather").text
    assert 'status="pinned">note a' in text
    assert 'status="recently used">note b' in text
    assert "note a" not in memory.context("weather", where={"actor": "b"}).text

    other.delete("a")
    assert "note a" not in memory.context("weather").text
