"""Whichever path answers, a pass finds what it would in the embedded store."""

import random
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from executors.drivers.steps import run
from executors.stores.mongo import journal, schema
from executors.stores.mongo.documents import binary_vector
from executors.stores.rows import Row
from executors.stores.table.records import unpacked
from executors.stores.table.vectors import EXACT_UP_TO
from executors.vectors import unit_rows
from planner.catalog import PassKind
from planner.filters import Filter
from planner.plans import Pass
from retrieval import Embedder, Memory, Settings
from tests import servers
from tests.executors.stores.mongo.support import (
    WORDS,
    embed,
    failing,
    ids,
    paths,
    view_of,
    with_options,
)
from tests.servers.atlas import count_stages

NO_BUDGET = Settings(memory_budget=1)
START = datetime(2026, 1, 1, tzinfo=UTC)
VOCABULARY = [f"word{letter}{other}" for letter in "bcdfgh" for other in "klmnp"]


def corpus():
    chance = random.Random(3)
    for number in range(150):
        length = 400 if number % 25 == 0 else chance.randint(3, 12)
        yield {
            "id": f"r{number}",
            "text": " ".join(chance.choices(VOCABULARY, range(1, 31), k=length)),
            "time": START + timedelta(days=chance.randrange(20)),  # with many ties
            "actor": chance.choice(["Ana", "$Bo", None]),
            "thread": chance.choice(["one", "$two", None]),
            "title": chance.choice(["Alpha", "Alpha Beta", None, None]),
            "key": chance.choice(["$door", "room", None, None]),
            "metadata": {"n": number % 10},
        }


def answers(memory, viewer=None):
    wheres = [None, {"actor": "$Bo"}, {"metadata.n": {"$gte": 3, "$lt": 6}}, {"id": "none"}]
    asked = [
        Pass(kind=kind, limit=12, tenant="default", filter=Filter.parse(where), **arguments)
        for where in wheres
        for kind, arguments in {
            PassKind.TEXT: {"query": "wordbk wordhp $where wordcl"},
            PassKind.VECTOR: {"query": "q"},
            PassKind.NEWEST: {"query": ""},
            PassKind.OLDEST: {"query": ""},
            PassKind.TITLE: {"query": "", "targets": ("alpha", "alpha beta", "gamma")},
            PassKind.NEIGHBOURS: {"query": "", "targets": ("r9", "r2", "r5", "no"), "reach": 2},
        }.items()
    ]
    vector = unit_rows(np.float32(embed(["wordhp wordhn wordgl"])[0]))
    view = view_of(memory, viewer)
    return view.catalog, run(view.run(asked, {"q": vector}, START + timedelta(days=9), None))


def essence(found):
    rows = list(map(unpacked, found.records))
    # An index keeps the vectors apart from the rows.
    vectors = map(found.table.vectors.of, found.rows) if found.table else map(Row.matrix, rows)
    records = [(r.id, r.text, r.time, v.tolist()) for r, v in zip(rows, vectors, strict=True)]
    current = {row.key: row.id for row in map(unpacked, found.current.values())}
    return records, found.statistics, current


@pytest.fixture(scope="module")
def expected():
    with Memory(":memory:", embedder=WORDS) as memory:
        memory.add_many(corpus())
        catalog, found = answers(memory)
    assert all(each.records for each in found[:18])
    return catalog, list(map(essence, found))


@pytest.fixture
def old_server():
    """A server that behaves as 8.0, which cannot compare vectors."""
    with servers.standalone(compatibility="8.0") as deployment:
        yield with_options(deployment.uri("db"), serverSelectionTimeoutMS=1000)


@pytest.mark.parametrize(
    ("store", "settings", "path"),
    [
        ("standalone", None, "index"),
        ("standalone", NO_BUDGET, "server"),
        ("old_server", NO_BUDGET, "server"),
        ("searchable", NO_BUDGET, "search"),
    ],
)
def test_every_kind_of_pass_agrees_with_the_embedded_store(
    request, expected, open_memory, store, settings, path
):
    memory = open_memory(request.getfixturevalue(store), settings=settings)
    memory.for_tenant("other").add_many(decoys(corpus()))
    memory.add_many(corpus())
    catalog, found = answers(memory)
    assert (catalog, list(map(essence, found))) == expected
    assert {found[0].path, found[1].path} == {path}
    if path == "server":
        assert view_of(memory).compares_vectors == (store != "old_server")


def test_many_terms_and_anchors_are_split_over_short_pipelines(
    standalone, database_at, commands, open_memory
):
    words = [f"term{number}" for number in range(120)]
    records = [
        {"id": word, "text": " ".join(words[at : at + 3]), "thread": f"t{at % 7}", "time": START}
        for at, word in enumerate(words)
    ]
    asked = [
        Pass(kind=PassKind.TEXT, query=" ".join(words), limit=12, tenant="default"),
        Pass(
            kind=PassKind.NEIGHBOURS,
            query="",
            limit=200,
            tenant="default",
            targets=tuple(words[::4]),
            reach=1,
        ),
    ]
    results = []
    for store in (":memory:", database_at(standalone)):
        memory = open_memory(store, settings=NO_BUDGET)
        memory.add_many(records)
        results.append(list(map(essence, run(view_of(memory).run(asked, {}, None, None)))))
    assert results[0] == results[1]
    assert 45 < max(count_stages(each.get("pipeline", [])) for each in commands.sent) <= 50


def decoys(records):
    return [record | {"text": "wordhp wordhn wordgl"} for record in records][:40]


@pytest.mark.parametrize("store", ["standalone", "replicated", "searchable"])
def test_a_warm_search_is_one_round_trip_and_a_search_never_writes(
    request, store, database_at, commands, open_memory
):
    address = request.getfixturevalue(store)
    open_memory(address).add_many(corpus())
    memory = open_memory(database_at(address))
    commands.sent.clear()
    memory.search("wordbk")
    assert set(commands.names) == {"find", "aggregate"}
    commands.sent.clear()
    assert memory.search("what did Ana say about wordcl and pelicans", mode="agentic").hits
    assert commands.names == ["find"]


@pytest.mark.parametrize("more", [3, journal.LOG_LENGTH + 1])
def test_a_reader_fetches_only_what_changed_even_beyond_the_log(
    address, database_at, commands, open_memory, more
):
    writer, reader = open_memory(address), open_memory(database_at(address))
    writer.add_many({"id": f"old{n}", "text": f"kettle {n}"} for n in range(5))
    reader.search("kettle")
    writer.update("old0", text="teapot")
    writer.delete("old1")
    writer.add_many({"id": f"new{n}", "text": "saucer"} for n in range(more))
    commands.sent.clear()
    assert sorted(ids(reader.search("kettle", k=3))) == ["old2", "old3", "old4"]
    fetched = commands.sent[-1]["pipeline"][0]["$match"]["id"]["$in"]
    assert set(fetched) == {"old0", "old1", *(f"new{n}" for n in range(more))}
    assert ids(reader.search("teapot", k=1)) == ["old0"]


def test_a_tenant_moves_to_the_server_and_back_as_it_grows_and_shrinks(standalone, open_memory):
    memory = open_memory(standalone, settings=Settings(memory_budget=100_000))
    memory.add("blue kettle", id="kettle")
    for change, path in [
        (lambda: None, "index"),
        (lambda: memory.add_many({"text": f"note {n}", "kind": "x"} for n in range(200)), "server"),
        (lambda: memory.delete(where={"kind": "x"}), "index"),
    ]:
        change()
        memory.search("teapot")  # the index learns of its size by growing
        response = memory.search("blue kettle")
        assert (ids(response)[0], paths(response)) == ("kettle", {path})
        assert path in response.explain()


@pytest.mark.parametrize(
    ("records", "words", "dimensions"),
    [(500, 10, 384), (100, 900, 384), (EXACT_UP_TO + 1, 3, 256), (EXACT_UP_TO + 1, 3, 128)],
)
def test_the_size_of_an_index_is_known_before_it_is_loaded(
    blank, open_memory, records, words, dimensions
):
    # A database of its own, because dropping it is far quicker than deleting its records.
    memory = open_memory(
        blank, embedder=Embedder("ones", lambda texts: np.ones((len(texts), dimensions)))
    )
    chance = random.Random(5)
    memory.add_many({"text": " ".join(chance.choices(VOCABULARY, k=words))} for _ in range(records))
    estimate = view_of(open_memory(blank, embedder=None, settings=NO_BUDGET)).summary
    assert estimate.index_size == pytest.approx(view_of(memory).tenant_index.size, rel=0.15)


def test_a_large_tenant_learns_new_names_without_being_counted_again(
    standalone, database_at, commands, open_memory
):
    memory = open_memory(database_at(standalone), embedder=None, settings=NO_BUDGET)
    memory.add_many({"text": "note"} for _ in range(1000))
    view_of(memory)
    id = memory.add("kettle", actor="Bo", thread="tea", title="Kettles")
    catalog = view_of(memory).catalog
    assert (catalog.actors, catalog.threads) == ({"Bo"}, {"tea"})
    assert PassKind.TITLE in catalog.passes
    assert id in str(commands.sent[-1]["pipeline"][0])
    assert ids(memory.search("kettle")) == [id]


def test_text_still_answers_when_vectors_cannot_be_compared(standalone, database_at, open_memory):
    memory = open_memory(standalone, settings=NO_BUDGET)
    kettle, broken = memory.add_many([{"text": "blue kettle"}, {"text": "red teapot"}])
    too_short = {"$set": {"vector": binary_vector(bytes(8))}}
    database_at(standalone)[schema.RECORDS].update_one({"id": broken}, too_short)
    response = memory.search("kettle")
    assert ids(response) == [kettle]
    assert "the vector pass failed" in response.degraded


def test_the_server_is_told_when_nobody_will_be_waiting(
    standalone, database_at, commands, open_memory
):
    memory = open_memory(database_at(standalone, appName="slow"), settings=NO_BUDGET)
    memory.add("blue kettle")
    memory.search("kettle")
    commands.sent.clear()
    slow = failing(
        standalone, "slow", ["aggregate"], "alwaysOn", blockConnection=True, blockTimeMS=3000
    )
    with slow, pytest.raises(TimeoutError):
        memory.search("kettle", timeout=1)
    assert 1000 <= commands.sent[-1]["maxTimeMS"] <= 2000
