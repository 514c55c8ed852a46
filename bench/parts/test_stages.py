"""The stages, on the rows that a real search pooled."""

import pytest
from pytest_benchmark.fixture import BenchmarkFixture

from bench.chatlog import END
from bench.fit.samples import final_ranking
from executors.stages.constraints import admit
from executors.stages.hits import respond
from executors.stages.ranking import Ranking
from executors.trace import Trace
from retrieval import Memory


@pytest.fixture
def ranking(memory: Memory, question: str) -> Ranking:
    return final_ranking(memory, question, END)


def test_candidates(benchmark: BenchmarkFixture, ranking: Ranking) -> None:
    """The constraints, and the candidate table."""
    benchmark(admit, ranking.candidates.pool, may_relax=False)


@pytest.mark.parametrize("draft", [True, False], ids=["draft", "full"])
def test_ranking(benchmark: BenchmarkFixture, ranking: Ranking, draft: bool) -> None:
    """The signals, and the rules about time."""
    benchmark(Ranking, ranking.admission, draft=draft)


def test_hits(benchmark: BenchmarkFixture, ranking: Ranking) -> None:
    """Diversity, and each hit with its reasons."""
    benchmark(respond, ranking, Trace())
