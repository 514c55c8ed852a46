"""Single passes over a tenant's index."""

from datetime import UTC
from typing import Any

import pytest
from pytest_benchmark.fixture import BenchmarkFixture

from bench.parts.samples import QUESTIONS, embed
from executors.drivers.steps import run
from executors.stores.results import PassResult
from planner import Filter, Pass, PassKind, Settings
from retrieval import Memory
from retrieval.memory import operations_of

_QUERY = QUESTIONS["direct"]
_FILTERS = {
    "none": None,
    "actor": {"actor": "Ana"},
    "time": {"time": {"$gte": "2023-05-01", "$lt": "2023-06-01"}},
    "metadata": {"metadata.bucket": {"$lt": 10}},
    "either": {"$or": [{"actor": "Bo"}, {"thread": {"$in": ["chat-1", "chat-2"]}}]},
}


@pytest.mark.parametrize("kind", [PassKind.TEXT, PassKind.VECTOR])
def test_pass(benchmark: BenchmarkFixture, memory: Memory, kind: PassKind) -> None:
    asked = Pass(kind=kind, query=_QUERY, limit=Settings().pass_depth, tenant=memory.tenant)
    _time(benchmark, memory, asked)


@pytest.mark.parametrize("where", _FILTERS.values(), ids=_FILTERS)
def test_filter_mask(benchmark: BenchmarkFixture, memory: Memory, where: Any) -> None:
    """Through the cheapest pass there is. The case "none" shows what that pass itself costs."""
    kept = Filter.parse(where, UTC)
    asked = Pass(kind=PassKind.NEWEST, query="", limit=1, tenant=memory.tenant, filter=kept)
    _time(benchmark, memory, asked)


def _time(benchmark: BenchmarkFixture, memory: Memory, asked: Pass) -> None:
    view = run(operations_of(memory).backend.store.view(memory.tenant))
    vectors = {_QUERY: embed([_QUERY])[0]} if asked.kind is PassKind.VECTOR else {}
    (found,) = benchmark(lambda: run(view.run([asked], vectors, None, None)))
    assert isinstance(found, PassResult)
    assert found.records
