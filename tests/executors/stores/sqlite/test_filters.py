"""SQL must mean by a filter exactly what `Filter.matches` does."""

import sqlite3
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from executors.drivers.steps import run
from executors.stores.base import TimeOrder
from executors.stores.rows import Row
from planner.filters import MAX_DEPTH, Filter
from planner.visibility import MAX_GROUPS, Viewer
from retrieval import Memory, StoreError
from tests.executors.stores.sqlite.test_file import run_sql
from tests.executors.stores.test_filtering import TIMES, conditions
from tests.toy_models import store_of

NAMES = ["a", "A", "1", 'é"\\', "\uffff", "😀"]
OPERANDS = st.sampled_from([*NAMES, "", "a\0b", "01"])
FILTERS = st.recursive(
    conditions(
        ["id", "actor", "keywords", "replaces", "audience", "metadata.n"],
        OPERANDS,
        OPERANDS | st.none(),
    )
    | conditions(["time", "expires"], TIMES, TIMES | st.none()),
    lambda inner: st.dictionaries(
        st.sampled_from(["$and", "$or"]), st.lists(inner, min_size=1, max_size=3), min_size=1
    ),
    max_leaves=4,
).map(Filter.parse)


@pytest.fixture(scope="module")
def store():
    with Memory(":memory:", embedder=None) as memory:
        memory.add("bare", id="bare", time="2026-03-02")
        for n, name in enumerate(NAMES):
            lists = {"keywords": NAMES[n : n + 2], "replaces": NAMES[:n][-2:]}
            access = {"visibility": "group", "audience": NAMES[n::3]}
            fields = {"time": f"2026-03-0{n % 3 + 1}", "metadata": {"n": name}, **lists, **access}
            memory.add("full", id=name, actor=name, **fields)
        memory.update("😀", expires="2026-03-02")
        yield store_of(memory)


def check(store, where):
    rows = [row for row in run(store.select("default", Filter())) if where.matches(row.record())]
    assert run(store.select("default", where)) == rows
    assert run(store.count("default", where)) == len(rows)
    assert sorted(run(store.select_by_time("default", where, TimeOrder(True), 99))) == rows


@settings(max_examples=200)
@given(FILTERS)
def test_any_filter_selects_what_it_matches(store, where):
    check(store, where)


def test_filters_past_the_limits_of_sql_are_tested_on_the_records(store):
    nested = {"keywords": {"$nin": ["a", None]}}
    for _ in range(MAX_DEPTH - 1):
        nested = {"actor": {"$ne": "1"}, "$or": [{"id": "a"}, nested]}
        check(store, Filter.parse(nested))
    many = [{"actor": {"$ne": str(n)}} for n in range(2000)]
    for where in ({"$and": many}, {"$or": many}, {"id": {"$in": [*map(str, range(40_000))]}}):
        check(store, Filter.parse(where))


def test_a_viewers_reads_decode_no_record(store, monkeypatch):
    viewer = Viewer.of("ana", ["a", *map(str, range(2, MAX_GROUPS))])
    monkeypatch.delattr(Row, "record")

    assert [row.id for row in run(store.select("default", viewer.filter))] == ["a", "bare"]
    assert run(store.count("default", viewer.filter)) == 2
    assert len(run(store.select_by_time("default", viewer.filter, TimeOrder(False), 9))) == 2


@pytest.mark.parametrize("damage", ["metadata = 'x'", "text = CAST(text || x'ff' AS TEXT)"])
def test_damage_to_a_hidden_record_is_reported_without_its_id_or_text(tmp_path, damage):
    with Memory(path := tmp_path / "memory.db", embedder=None) as memory:
        memory.add("kettle")
        memory.add("my salary", id="my salary", visibility="private")
        run_sql(path, f"UPDATE records SET {damage} WHERE visibility = 'private'")

        with pytest.raises(StoreError, match="is damaged") as raised:
            memory.as_viewer("ana").search("kettle")

    assert "salary" not in str(raised.value)
    if "metadata" in damage:
        look_up = str(raised.value).split("`")[1]
        with closing(sqlite3.connect(path)) as db:
            assert db.execute(look_up).fetchall() == [("my salary",)]
