"""Tenants do not see each other, and every client sees every acknowledged write."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from retrieval import Cache
from tests.conformance.matrix import (
    on_each_database,
    on_each_search_and_write_path,
    on_each_search_path,
    on_one_store,
)

NOW = "2026-03-10T12:00Z"


def texts(response):
    return sorted(hit.text for hit in response.hits)


@on_each_search_path
def test_a_large_tenant_does_not_crowd_out_a_small_one(memory):
    memory.for_tenant("b").add_many([{"text": "green tea"}] * 200)
    memory.add_many([{"text": "oolong"}, {"text": "espresso"}])

    assert texts(memory.search("green tea", k=2)) == ["espresso", "oolong"]


@on_each_search_path
def test_no_kind_of_pass_leaves_the_tenant(memory):
    shared = {"actor": "Bo", "thread": "gym", "time": "2026-03-01"}
    for tenant, number in (("a", 12), ("b", 99)):
        memory.for_tenant(tenant).add_many(
            [
                {"id": "1", "text": f"locker is {number}", "title": "Locker", "key": "k", **shared},
                {"id": "2", "text": f"ask Mira about Locker {number}", **shared},
            ]
        )
    questions = ["locker code", "what did we discuss yesterday", "what did Bo do the first time"]
    kinds, relaxed = set(), False

    for question in questions * 2:
        memory.for_tenant("b").search(question, now=NOW)
        response = memory.for_tenant("a").search(question, now=NOW)
        kinds |= {each.kind for each in response.passes}
        relaxed |= bool(response.relaxations)
        assert texts(response) == ["ask Mira about Locker 12", "locker is 12"]

    assert kinds == {"text", "vector", "newest", "oldest", "title", "neighbours"}
    assert relaxed
    assert response.cache == "hit"


@on_each_database
def test_the_semantic_cache_keeps_tenants_apart(connect):
    memory = connect(cache=Cache(semantic=0))
    a, b = memory.for_tenant("a"), memory.for_tenant("b")
    a.add("locker is 12", id="1")
    b.add("locker is 99", id="1")
    b.search("what is the locker number?")

    responses = [a.search("locker number"), a.search("what is the locker number?")]

    assert [(r.cache, *texts(r)) for r in responses] == [
        ("miss", "locker is 12"),
        ("semantic", "locker is 12"),
    ]


@on_each_search_and_write_path
def test_interleaved_threads_each_see_their_own_writes_only(text_only):
    added = {"a": [], "b": []}

    def add_and_search(n):
        tenant = "ab"[n % 2]
        view = text_only.for_tenant(tenant)
        added[tenant].append(view.add(f"note {n} by {tenant}"))
        own = set(added[tenant])
        hits = view.search("note", k=50).hits
        return own <= {hit.id for hit in hits}, {hit.text[-1] for hit in hits} == {tenant}

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(add_and_search, range(50))) == {(True, True)}


def test_concurrent_updates_of_different_fields_all_count(text_only):
    text_only.add("note", id="a")
    fields = ["actor", "thread", "title", "key", "source", "kind"]

    with ThreadPoolExecutor(len(fields)) as pool:
        list(pool.map(lambda field: text_only.update("a", **{field: "set"}), fields))

    assert {getattr(text_only.get("a"), field) for field in fields} == {"set"}


def test_a_reader_sees_each_change_of_another_client_at_once(connect):
    reader, writer = connect(), connect()
    writer.add("the boiler hums", id="other")
    assert texts(reader.search("boiler")) == ["the boiler hums"]
    assert reader.search("boiler").cache == "hit"

    writer.add("boiler serviced", id="a")
    assert texts(reader.search("boiler")) == ["boiler serviced", "the boiler hums"]
    writer.update("a", text="boiler replaced")
    assert texts(reader.search("boiler")) == ["boiler replaced", "the boiler hums"]
    writer.delete("a")
    assert texts(reader.search("boiler")) == ["the boiler hums"]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (("did Ann pay Bob", NOW), ("did Bob pay Ann", NOW)),
        (("who paid yesterday", "2026-03-10T23:59Z"), ("who paid yesterday", "2026-03-11T00:01Z")),
    ],
)
@pytest.mark.parametrize("semantic", [None, 0], ids=["exact", "semantic"])
@on_one_store
def test_questions_that_look_alike_do_not_share_a_cache_entry(connect, first, second, semantic):
    memory = connect(cache=Cache(semantic=semantic))
    memory.add("Ann paid Bob", time="2026-03-09")

    statuses = [memory.search(asked, now=now).cache for asked, now in (first, second, first)]

    assert statuses == ["miss", "miss", "hit"]
