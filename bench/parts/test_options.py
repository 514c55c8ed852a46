"""Planning among 500 options on a SQLite file, with an instant stand-in for the model."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from pytest_benchmark.fixture import BenchmarkFixture

from bench.parts.samples import embed
from retrieval import Memory

_OPTIONS = 500
_STATES = 100
_ROUNDS = 30


@pytest.fixture(scope="module")
def built(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """A ring of states, so that each can be reached, and links at random between them."""
    path = tmp_path_factory.mktemp("options") / "memory.db"
    ring = [(state, (state + 1) % _STATES) for state in range(_STATES)]
    links = np.random.default_rng(0).integers(_STATES, size=(_OPTIONS - _STATES, 2)).tolist()
    with Memory(path, embedder=embed) as memory:
        for number, (start, final) in enumerate([*ring, *links]):
            memory.options.create(
                f"skill {number}",
                b"run" * (number % 7),
                start_state=f"state {start}",
                final_state=f"state {final}",
            )
    return path


@pytest.fixture
def path(built: Path, tmp_path: Path) -> Path:
    return Path(shutil.copy(built, tmp_path))


def plan(memory: Memory) -> None:
    chain = memory.options.plan("state 0", "state 50")
    assert chain.reached
    assert len(chain) >= 3


def test_warm(benchmark: BenchmarkFixture, path: Path) -> None:
    with Memory(path, embedder=embed) as memory:
        plan(memory)
        benchmark(plan, memory)


def test_warm_when_the_target_cannot_be_reached(benchmark: BenchmarkFixture, path: Path) -> None:
    """The worst case, in which every option is expanded."""
    with Memory(path, embedder=embed) as memory:
        plan(memory)
        assert not benchmark(memory.options.plan, "state 0", "nowhere").reached


def test_after_an_unrelated_write(benchmark: BenchmarkFixture, path: Path) -> None:
    with Memory(path, embedder=embed) as memory:

        def write() -> None:
            memory.add("We moved billing to Postgres")

        plan(memory)
        benchmark.pedantic(lambda: plan(memory), setup=write, rounds=_ROUNDS)  # type: ignore[no-untyped-call]


def test_in_a_newly_opened_memory(benchmark: BenchmarkFixture, path: Path) -> None:
    def open_and_plan() -> None:
        with Memory(path, embedder=embed) as memory:
            plan(memory)

    benchmark(open_and_plan)
