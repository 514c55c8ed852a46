from datetime import UTC, datetime

import pytest

from retrieval import InputError, NotFoundError, Record, StoreError
from tests.conformance.matrix import (
    on_each_database,
    on_each_search_path,
    on_each_write_path,
    on_one_store,
)

FULL = {
    "id": "r1",
    "text": "We picked Postgres",
    "actor": "Bo",
    "thread": "standup",
    "title": "Storage",
    "kind": "fact",
    "key": "database",
    "source": "notes.md#12",
    "metadata": {"tags": ["db"], "a.b": {"$set": None}, "big": 2**70, "share": 0.5, "ok": True},
}


def ids(records):
    return [record.id for record in records]


@on_each_write_path
def test_a_record_comes_back_whole_in_another_client(connect):
    assert connect().add(**FULL, time="2026-03-09T10:00:00.123456Z") == "r1"

    stored = connect().get("r1")

    assert stored == Record(**FULL, time=datetime(2026, 3, 9, 10, 0, 0, 123000, UTC))


@on_each_search_path
def test_a_hit_has_every_field_of_its_record(memory):
    memory.add(**FULL)

    (hit,) = memory.search("Postgres").hits

    assert hit.to_dict().items() >= memory.get("r1").to_dict().items()


@pytest.mark.parametrize("text", ["nul\0inside", "$where: 1", "  padded \n", "🙂", "' OR 1=1 --"])
@on_each_database
def test_text_is_kept_exactly(text_only, text):
    assert text_only.get(text_only.add(text)).text == text


@on_each_database
def test_defaults_come_from_the_clock_and_the_zone(connect):
    noon = datetime(2026, 7, 1, 12, tzinfo=UTC)
    memory = connect(embedder=None, clock=lambda: noon, tz="Europe/Paris")

    assert memory.get(memory.add("now")).time == noon
    assert memory.get(memory.add("local", time="2026-07-01T14:00")).time == noon


def test_the_same_id_replaces(text_only):
    text_only.add("old wording", id="a", actor="Bo")
    text_only.search("wording")
    text_only.add_many([{"text": "draft", "id": "a"}, {"text": "new phrasing", "id": "a"}])

    assert text_only.count() == 1
    assert text_only.get("a").actor is None
    assert ids(text_only.search("phrasing").hits) == ["a"]
    assert text_only.search("wording").hits == ()


@on_one_store
def test_a_bad_record_is_named_and_nothing_is_stored(text_only):
    with pytest.raises(InputError, match=r"records\[1\]: time must be"):
        text_only.add_many([{"text": "fine"}, {"text": "bad", "time": "soon"}])

    assert text_only.count() == 0


@on_each_write_path
def test_update_changes_only_what_is_given(memory):
    memory.add(**FULL, time="2026-03-09")
    memory.add("The printer is out of toner", id="other")

    memory.update("r1", text="Our puppy chewed the sofa", actor=None)

    record = memory.get("r1")
    assert (record.actor, record.thread, record.time.day) == (None, "standup", 9)
    assert memory.search("dog damaged furniture").hits[0].id == "r1"
    with pytest.raises(NotFoundError, match="absent"):
        memory.update("absent", text="anything")


@on_each_write_path
def test_update_without_new_text_keeps_the_vector(connect):
    memory = connect(embedder=None)
    memory.add("north", id="n", vector=[0, 1])
    memory.add("east", id="e", vector=[1, 0])

    memory.update("n", actor="Bo")

    assert memory.search("which way", vector=[0.1, 1]).hits[0].id == "n"


@on_each_database
def test_history_lists_a_key_from_old_to_new(text_only):
    text_only.add("7C", id="a", key="room", time="2026-06-01")
    text_only.add("3A", id="b", key="room", time="2026-01-01")
    text_only.add("other", key="desk")

    assert ids(text_only.history("room")) == ["b", "a"]
    assert text_only.history("absent") == []


@on_each_database
def test_pages_survive_the_deletion_of_their_last_record(text_only):
    added = text_only.add_many({"text": f"note {n}"} for n in range(5))

    first = text_only.records(limit=2)
    text_only.delete(first[-1].id)

    assert ids(first + text_only.records(after=first[-1].id)) == added


@on_each_write_path
def test_delete_counts_and_refuses_to_delete_everything(text_only):
    text_only.add_many({"text": "note", "id": str(n), "actor": "AB"[n % 2]} for n in range(5))

    assert text_only.delete("0") == 1
    assert text_only.delete("0") == 0
    assert text_only.delete(where={"actor": "B"}) == 2
    for arguments in ({}, {"where": {}}):
        with pytest.raises(InputError, match="drop_tenant"):
            text_only.delete(**arguments)
    assert sorted(ids(text_only.search("note").hits)) == ["2", "4"]


def test_drop_tenant_leaves_other_tenants_and_no_stale_answer(connect):
    ana, watcher = connect(embedder=None, tenant="ana"), connect(embedder=None, tenant="ana")
    ben = ana.for_tenant("ben")
    ana.add("old secret")
    ben.add("his secret")
    watcher.search("secret")

    assert ana.drop_tenant() == 1
    ana.add("new secret")

    assert [hit.text for hit in watcher.search("secret").hits] == ["new secret"]
    assert ben.count() == 1


FILTERED = [
    {"id": "a", "actor": "Bo", "time": "2026-01-01", "metadata": {"n": 1, "tags": ["x", "y"]}},
    {"id": "b", "actor": "Ana", "time": "2026-02-01", "metadata": {"n": 4, "deep": {"on": True}}},
    {"id": "c", "time": "2026-03-01", "metadata": {"n": 9, "deep": {"on": 1}, "tags": None}},
]


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ({"metadata.n": {"$gte": 3, "$lte": 6}}, "b"),
        ({"metadata.n": {"$gt": "0"}}, ""),
        ({"metadata.tags": "y"}, "a"),
        ({"metadata.tags": {"$exists": True}}, "ac"),
        ({"metadata.tags": None}, "bc"),
        ({"metadata.deep.on": True}, "b"),
        ({"actor": {"$ne": "Bo"}}, "bc"),
        ({"actor": {"$nin": ["Bo", "Ana"]}}, "c"),
        ({"actor": {"$exists": False}}, "c"),
        ({"id": {"$in": []}}, ""),
        ({"time": {"$gt": "2026-01-01", "$lt": "2026-03-01"}}, "b"),
        ({"time": "2026-03-01"}, "c"),
        ({"$or": [{"id": "c"}, {"$and": [{"actor": "Bo"}, {"metadata.n": 1.0}]}]}, "ac"),
    ],
)
@on_each_search_path
def test_a_filter_means_the_same_to_every_method(memory, where, expected):
    memory.add_many({"text": "note", **record} for record in FILTERED)

    assert ids(memory.records(where=where)) == list(expected)
    assert memory.count(where=where) == len(expected)
    assert sorted(ids(memory.search("note", where=where).hits)) == list(expected)
    assert memory.delete(where=where) == len(expected)


def test_closing_a_view_closes_nothing_and_closing_the_memory_does(text_only):
    view = text_only.for_tenant("ben")
    view.close()
    assert view.count() == 0

    text_only.close()

    with pytest.raises(StoreError, match="closed"):
        view.count()


@on_each_write_path
def test_many_batches_are_checked_before_any_is_stored_and_the_last_of_an_id_wins(
    text_only, monkeypatch
):
    monkeypatch.setattr("retrieval.writing.writes._BATCH", 3)
    records = [{"text": f"note {n}", "id": str(n % 7)} for n in range(10)]

    with pytest.raises(InputError, match=r"records\[10\]"):
        text_only.add_many(iter([*records, {"text": ""}]))
    assert text_only.count() == 0

    assert text_only.add_many(iter(records)) == list("0123456012")
    assert [record.text[-1] for record in text_only.records()] == list("7893456")
