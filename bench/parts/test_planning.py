"""The pure functions that read a question or a record."""

import pytest
from pytest_benchmark.fixture import BenchmarkFixture

from bench.chatlog import END
from planner import Catalog, Request, plan
from planner.question.timephrases import find_time_phrases
from planner.text.analysis import analyse

_TURN = "We moved the billing service to Postgres 16 yesterday. Did ERR-4012 come back, Ana? "
_TIME_TEXTS = {
    "none": "what is the password for the billing database",
    "relative": "what did we decide last Friday",
    "range": "what changed between 3 March and the end of May 2023",
}


def test_plan(benchmark: BenchmarkFixture, question: str) -> None:
    catalog = Catalog(actors={"Ana", "Bo"})
    benchmark(lambda: plan(Request(question, now=END), catalog))


@pytest.mark.parametrize("text", [_TURN, _TURN * 40], ids=["turn", "page"])
def test_analysis(benchmark: BenchmarkFixture, text: str) -> None:
    benchmark(analyse, text)


@pytest.mark.parametrize("text", _TIME_TEXTS.values(), ids=_TIME_TEXTS)
def test_time_phrases(benchmark: BenchmarkFixture, text: str) -> None:
    benchmark(find_time_phrases, text, END)
