"""The ranking stages, on the candidates that a real search gathered."""

from typing import NamedTuple

import pytest
from pytest_benchmark.fixture import BenchmarkFixture

from executors.drivers.steps import run
from executors.rounds import gather_evidence
from executors.stages.answer import answer
from executors.stages.follow_ups import follow_ups
from executors.stages.standing import Standing, take_stock
from executors.trace import Log
from planner import Plan
from retrieval import Memory
from retrieval.memory import operations_of


class Gathered(NamedTuple):
    plan: Plan
    log: Log
    standing: Standing


@pytest.fixture
def first_round(memory: Memory, question: str) -> Gathered:
    search, log = run(operations_of(memory).prepare(question, None, {"max_rounds": 1})), Log()
    standing = run(gather_evidence(run(search.planned()), search.run_round, search.deadline, log))
    return Gathered(memory.plan(question), log, standing)


def test_ranking(benchmark: BenchmarkFixture, first_round: Gathered) -> None:
    """Merging, constraints, fusion and coverage."""
    plan, log, _ = first_round
    benchmark(lambda: take_stock(plan, log.outcomes, (), may_relax=False))


def test_follow_ups(benchmark: BenchmarkFixture, first_round: Gathered) -> None:
    plan, log, standing = first_round
    benchmark(lambda: follow_ups(plan, standing, log.outcomes, ()))


def test_answer(benchmark: BenchmarkFixture, first_round: Gathered) -> None:
    """Diversity, and the reasons for each hit."""
    plan, log, standing = first_round
    benchmark(lambda: answer(plan, standing, log.traces, log.steps, ()))
