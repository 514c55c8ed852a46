"""Whole operations on a SQLite file, with an instant stand-in for the model."""

from pathlib import Path

from pytest_benchmark.fixture import BenchmarkFixture

from bench.chatlog import END
from bench.parts.samples import QUESTIONS, embed
from retrieval import Memory


def test_search(benchmark: BenchmarkFixture, memory: Memory, question: str) -> None:
    assert not benchmark(memory.search, question).degraded


def test_cache_hit(benchmark: BenchmarkFixture, store: str) -> None:
    with Memory(store, embedder=embed, clock=lambda: END) as memory:
        memory.search(QUESTIONS["direct"])
        assert benchmark(memory.search, QUESTIONS["direct"]).cache == "hit"


def test_add(benchmark: BenchmarkFixture, tmp_path: Path) -> None:
    with Memory(tmp_path / "memory.db", embedder=embed) as memory:
        benchmark(memory.add, "We moved billing to Postgres", actor="Ana", thread="standup")
