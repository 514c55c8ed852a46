from datetime import UTC, datetime

import bm25s
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from executors import Record
from executors.stores.index.tenant import TenantIndex, Version
from executors.stores.rows import Row
from executors.stores.table.postings import Postings
from executors.stores.table.records import unpacked
from executors.stores.table.selection import highest
from executors.stores.table.vectors import VectorIndex
from executors.vectors import unit_rows
from planner import Pass, PassKind
from retrieval import Memory, Settings
from retrieval.memory import operations_of

TERMS = st.sampled_from(list("abcdefg"))
DOCUMENTS = st.lists(st.lists(TERMS, min_size=1, max_size=12), min_size=2, max_size=20)


@given(DOCUMENTS, st.lists(TERMS, min_size=1, unique=True), st.sets(st.integers(1, 19)))
def test_bm25_agrees_with_bm25s_after_additions_and_removals(documents, query, removed):
    postings = Postings()
    postings.add([" ".join(documents[0])])
    postings.add([" ".join(terms) for terms in documents[1:]])
    postings.remove({slot: terms for slot, terms in enumerate(documents) if slot in removed})
    kept = [slot for slot in range(len(documents)) if slot not in removed]
    oracle = bm25s.BM25(method="lucene", k1=1.2, b=0.75)
    oracle.index([documents[slot] for slot in kept], show_progress=False)

    expected = np.zeros(len(documents))
    expected[kept] = oracle.get_scores(query)

    np.testing.assert_allclose(postings.search([["a"], query])[0][1], expected, rtol=1e-5)


def by_letters(texts):
    return [[text.count(letter) + 0.1 for letter in "aeioubr"] for text in texts]


IDS = st.sampled_from("12345678")
RECORDS = st.fixed_dictionaries(
    {
        "id": IDS,
        "text": st.lists(st.sampled_from(["boiler", "roof", "Mira"]), min_size=1).map(" ".join),
        "time": st.sampled_from(["2026-03-01", "2026-03-02"]),
    },
    optional={
        "actor": st.sampled_from(["Bo", "Ana"]),
        "thread": st.sampled_from("xy"),
        "key": st.just("k"),
        "title": st.just("Mira"),
    },
)


@settings(max_examples=40)
@given(st.lists(RECORDS | IDS, min_size=1, max_size=15))
def test_an_index_kept_up_to_date_answers_like_a_fresh_one(tmp_path_factory, writes):
    path = tmp_path_factory.mktemp("index") / "memory.db"
    searches = [("who is Mira?", None), ("Bo's roof", None), ("boiler", {"actor": "Ana"})]

    def answers(memory):
        found = (memory.search(asked, where=where).hits for asked, where in searches)
        return [[(hit.id, round(hit.score, 4), hit.superseded) for hit in hits] for hits in found]

    with Memory(path, embedder=by_letters) as live:
        for write in writes:
            live.add(**write) if isinstance(write, dict) else live.delete(write)
            kept_up = answers(live)
        with Memory(path, embedder=by_letters) as fresh:
            assert kept_up == answers(fresh)


def test_tenants_over_the_budget_are_evicted_and_still_answer():
    with Memory(":memory:", embedder=None, settings=Settings(memory_budget=1)) as memory:
        views = [memory.for_tenant(name) for name in "abc"]
        added = [view.add("boiler") for view in views]

        assert [view.search("boiler").hits[0].id for view in views * 2] == added * 2
        assert list(operations_of(memory).backend.store._indexes._indexes) == ["c"]


@given(st.integers(0, 9), st.integers(1, 12), st.sampled_from([0.002, 0.5, 1]))
def test_the_highest_scores_are_those_that_sorting_finds(seed, count, share):
    random = np.random.default_rng(seed)
    scores, allowed = random.integers(0, 2000, 5000), random.random(5000) < share
    ranked = np.sort(scores[allowed & (scores > 0)])[::-1][:count]

    found = highest(scores, allowed, count, above=0)

    assert found.tolist() == np.flatnonzero(allowed & (scores >= ranked[-1])).tolist()


@pytest.mark.parametrize(("share", "offset"), [(0.01, 0), (0.5, 0), (1, 0), (1, 4)])
def test_a_large_index_finds_the_nearest_passages_under_any_filter(share, offset):
    random = np.random.default_rng(0)
    counts = random.integers(0, 3, 70_000)  # enough vectors for two chunks
    topics = random.standard_normal((700, 384), np.float32)
    topics += offset * random.standard_normal(384, np.float32)  # as some models give
    vectors = topics[random.integers(700, size=counts.sum())]
    vectors = unit_rows(vectors + random.standard_normal(vectors.shape, np.float32))
    index, first = VectorIndex(), counts[:100].sum()
    index.add(counts[:100].tolist(), vectors[:first].tobytes())
    index.add(counts[100:].tolist(), vectors[first:].tobytes())
    allowed, query = random.random(len(counts)) < share, unit_rows(topics[0])
    exact = np.full(len(counts), -np.inf)
    np.maximum.at(exact, np.arange(len(counts)).repeat(counts), vectors @ query)
    best = np.argsort(-np.where(allowed, exact, -np.inf))[:10]

    slots, cosines = index.near(query)(allowed, 10)

    assert allowed[slots].all()
    np.testing.assert_allclose(cosines[slots.searchsorted(best)], exact[best], atol=0.005)
    np.testing.assert_allclose(
        np.concatenate(list(map(index.of, range(0, len(counts), 50)))),
        vectors[np.arange(len(counts)).repeat(counts) % 50 == 0],
        atol=0.002,
    )
    assert index.size < vectors.nbytes / 2


def test_one_long_record_cannot_fill_the_shortlist():
    random = np.random.default_rng(0)
    vectors = random.standard_normal((15_000, 384), np.float32)
    vectors[:3000] += 3 * vectors[0]
    index = VectorIndex()
    index.add([3000] + [1] * 12_000, unit_rows(vectors).tobytes())

    slots, _ = index.near(unit_rows(vectors[0]))(np.ones(12_001, bool), 50)

    assert len(slots) >= 50


@settings(max_examples=60)
@given(st.lists(RECORDS | IDS, min_size=1, max_size=10), st.sampled_from(["event", "fact"]))
def test_a_catalog_kept_up_to_date_has_the_names_that_records_have(writes, kind):
    with Memory(":memory:", embedder=None) as memory:
        for write in writes:
            memory.add(**write, kind=kind) if isinstance(write, dict) else memory.delete(write)
            kind = "event"
            catalog, records = memory.plan("boiler").catalog, memory.records()

            for field in ("actor", "thread", "kind"):
                names = {getattr(record, field) for record in records} - {None}
                assert set(getattr(catalog, f"{field}s")) == names
            assert ("title" in catalog.passes) == any(record.title for record in records)
            assert ("neighbours" in catalog.passes) == any(record.thread for record in records)


@pytest.mark.parametrize("batch", [1, 7, 500])
def test_a_long_thread_stays_in_order_of_time_however_its_turns_arrive(batch):
    random = np.random.default_rng(batch)
    days = random.integers(1, 20, 500).tolist()
    turn = {"text": "x", "thread": "t", "kind": "event"}
    rows = [
        Row.of(Record(id=str(n), time=datetime(2026, 3, day, tzinfo=UTC), **turn), n, None)
        for n, day in enumerate(days)
    ]
    index = TenantIndex(Version("e", 0))
    for start in range(0, len(rows), batch):
        index.load(rows[start : start + batch])
    index.advance(Version("e", 1), [row.id for row in rows[::9]], [])
    in_order = [row.id for row in sorted(rows, key=lambda row: row.time) if int(row.id) % 9]

    for at in (2, 200, len(in_order) - 3):
        around = Pass(
            kind=PassKind.NEIGHBOURS, query="", limit=5, tenant="", targets=(in_order[at],), reach=2
        )
        (found,) = index.run([around], {}, None)
        assert [unpacked(record).id for record in found.records] == in_order[at - 2 : at + 3]


def test_the_shortlist_of_a_large_index_holds_the_nearest_to_a_sparse_query():
    random = np.random.default_rng(0)
    vectors = unit_rows(
        random.uniform(0.5, 1, (13_000, 384)) * (random.random((13_000, 384)) < 0.08)
    )
    index = VectorIndex()
    index.add([1] * len(vectors), vectors.astype("<f4").tobytes())
    found = 0
    for places in random.integers(384, size=(20, 4)):
        query = unit_rows(np.bincount(places, minlength=384).astype(np.float32))
        shortlist, _ = index.near(query)(np.ones(len(vectors), bool), 30)
        found += np.isin(np.argsort(vectors @ query)[-10:], shortlist).sum()

    assert found / 200 > 0.95
