"""A viewer's passes on the server and on search nodes, and their writes when others interfere."""

import random
from datetime import timedelta

import pytest

from executors.stores.mongo import schema, summary
from planner.visibility import Viewer
from retrieval import InputError, Memory, Settings
from tests.executors.stores.mongo.support import (
    FILLER,
    TOO_LARGE,
    WORDS,
    best,
    nearest,
    view_of,
)
from tests.executors.stores.mongo.test_passages import MANY_KEYS
from tests.executors.stores.mongo.test_paths import NO_BUDGET, answers, corpus, essence
from tests.executors.stores.mongo.traces import before_first, contents

ANA = Viewer("ana", ("$ops",))
PRIVATE = {"visibility": "private"}
LONG = f"{FILLER}\n\nsilver samovar"


def shared_with(*audience):
    return {"visibility": "group", "audience": audience}


def fill(memory, *, with_hidden):
    """Each record that Ana sees lies between hidden ones that are like it, or that replace it."""
    chance, (ana, ben) = random.Random(5), map(memory.as_viewer, ("ana", "ben"))
    visible = [each | chance.choice([{}, PRIVATE, shared_with("$ops", "x")]) for each in corpus()]
    ana.add_many(visible)
    for step in (-1, 1) if with_hidden else ():
        (ben if step < 0 else memory).add_many(
            each
            | {"id": f"hidden {step} {each['id']}", "time": each["time"] + timedelta(hours=step)}
            | chance.choice([{}, {"actor": "Spy"}, {"thread": "plot"}, {"kind": "secret"}])
            | chance.choice([PRIVATE, shared_with("ana")])
            | ({"replaces": [each["id"]]} if step > 0 else {})
            for each in corpus()
        )
    return memory


@pytest.fixture(scope="module")
def expected():
    with Memory(":memory:", embedder=WORDS) as memory:
        catalog, found = answers(fill(memory, with_hidden=False))
    return catalog, list(map(essence, found))


@pytest.mark.parametrize(("store", "path"), [("standalone", "server"), ("searchable", "search")])
def test_every_pass_answers_as_if_hidden_records_were_not_there(
    request, expected, open_memory, store, path
):
    memory = fill(open_memory(request.getfixturevalue(store), settings=NO_BUDGET), with_hidden=True)
    assert "Spy" in answers(memory)[0].actors  # which leaves the whole tenant's statistics cached

    catalog, found = answers(memory, ANA)

    assert (catalog, list(map(essence, found))) == expected
    assert {found[0].path, found[1].path} == {path}
    assert not any("hidden" in row.id for each in found for row in each.current.values())


def test_search_nodes_pass_over_a_thousand_better_hidden_matches(searchable, open_memory):
    memory = open_memory(searchable, settings=TOO_LARGE)
    ana, ben = memory.as_viewer("ana", groups=["ops"]), memory.as_viewer("ben")
    ben.add_many({"text": "blue kettle", **x} for x in [PRIVATE, shared_with("dev")] * 500)
    ben.add_many([{"text": LONG, "metadata": MANY_KEYS, **PRIVATE}] * 40)
    ana.add_many({"text": f"silver spoon {n}"} for n in range(20))

    for access in ({}, PRIVATE, shared_with(*map(str, range(100)), "ops")):
        ana.add("an old blue kettle for tea", id="kettle", **access)
        ana.add(f"{LONG} polish", id="long", metadata=MANY_KEYS, **access)
        assert best(ana) == (["kettle"], {"search"})
        assert nearest(ana, "silver samovar") == (["long"], {"search"})


def test_a_search_node_that_lags_neither_shows_nor_withholds(stand_in, searchable, open_memory):
    memory = open_memory(searchable, settings=TOO_LARGE)
    ana, ben = map(memory.as_viewer, ("ana", "ben"))
    ben.add_many({"text": f"silver spoon {n}"} for n in range(20))
    ben.add(LONG, id="withdrawn")
    ben.add(f"{LONG} polish", id="shared", **PRIVATE)
    assert nearest(ana, "silver samovar")[0] == ["withdrawn"]

    stand_in.pause()
    ben.update("withdrawn", **PRIVATE)
    ben.update("shared", visibility="public")

    assert nearest(ana, "silver samovar")[0] == ["shared"]


def test_names_leave_the_catalog_with_their_last_visible_record(
    standalone, open_memory, monkeypatch
):
    def names():
        catalog = view_of(memory, ANA).catalog
        return {*catalog.actors, *catalog.threads, *catalog.kinds} - {"event"}

    monkeypatch.setattr(summary, "_RECOUNT_RATIO", 1)  # as if the tenant were large
    memory = open_memory(standalone, settings=Settings(memory_budget=1))
    memory.add_many({"text": "tea", **x} for x in [{}, shared_with("$ops")] * 10)
    labels = {"actor": "Spy", "thread": "plot", "kind": "secret"}
    for access in ({}, shared_with("$ops")):
        for label, name in labels.items():
            id = memory.add("tea", **{label: name}, **access)
            assert names() == {name}
            memory.update(id, **PRIVATE)
            assert names() == set()


@pytest.fixture
def racing(standalone, database_at, commands, open_memory):
    """Ana, and a way to have Ben hide the record "b" just before one of her commands."""
    ana = open_memory(database_at(standalone)).as_viewer("ana")
    ben = open_memory(standalone).as_viewer("ben")
    ben.add(LONG, id="b")

    def hide_before(command):
        before_first(commands, command, schema.RECORDS, lambda: ben.update("b", **PRIVATE))

    yield ana, hide_before
    assert (ben.get("b").text, ben.get("b").visibility) == (LONG, "private")


def test_without_transactions_a_record_hidden_after_the_check_is_not_replaced(
    racing, standalone, database_at
):
    ana, hide_before = racing
    hide_before("update")

    with pytest.raises(InputError, match="this id cannot be used"):
        ana.add_many({"id": id, "text": f"{FILLER}\n\ncopper pan"} for id in "abc")

    stored = contents(database_at(standalone))
    assert [record.id for record in ana.records()] == ["a"]
    assert {(x["id"], len(x["tags"])) for x in stored[schema.PASSAGES]} == {("a", 1), ("b", 2)}
    assert stored[schema.TENANTS][0]["pending"] == {}


def test_a_record_hidden_after_a_delete_found_it_stays(racing, standalone, database_at):
    ana, hide_before = racing
    hide_before("delete")

    assert ana.delete(where={"id": "b"}) == 0
    assert contents(database_at(standalone))[schema.PASSAGES]
