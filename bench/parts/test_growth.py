"""Reading a question or a record takes time in proportion to its length, however it repeats."""

import time
from collections.abc import Callable

import pytest

from bench.chatlog import END
from executors import Candidate, execute
from planner import Catalog, Request, plan
from planner.catalog import PassKind
from planner.request import MAX_QUESTION_LENGTH
from planner.text.analysis import analyse, only_asks
from planner.text.names import names
from planner.text.passages import passage_spans

_GROWTH = 8
_MOST_SLOWDOWN = 3 * _GROWTH  # quadratic work would give 64
_TOO_QUICK_TO_TELL = 0.002  # seconds
_RECORD_LENGTH = 80_000
_CATALOG = Catalog(actors={"Ana Silva", "Bo"}, threads={"standup"}, passes=set(PassKind))

# Each keeps some pattern or loop of the rules on the verge of a match.
_REPEATED = (
    *("a", "a ", "A ", "Ab of ", "wh", "I ", "we a", "a's ", "a'", "a_", "_", "字", "é"),
    *("1", "1_", "1,", "111,", "1.", "1/", "1-", "1st ", "2020, "),
    *(" ", "\n", "\n ", "\t\n\r", ".", ". ", "?", "? ", "-", "(", "(a) "),
    *("\u0301\u0316", "\u0f71\u0f72\u0f73"),  # combining marks, which normalising sorts
    *("Bo ", "Bo her ", "in standup ", "the a of ", "better ", "a or ", "a vs ", "what "),
    *("yesterday ", "May 3 ", "in May or ", "from May to ", "3 days ago ", "Monday and ", "two "),
)


def _plan(text: str) -> object:
    return plan(Request(text, now=END), _CATALOG).signature


def _store(text: str) -> object:
    return analyse(text, text), only_asks(text), passage_spans(text), names(text)


def _rank(text: str) -> object:
    asked = Request("what did Bo say of the owner of billing in May", now=END, mode="agentic")
    found = Candidate(id="a", text=f"billing {text}", time=END, actor="Ana Silva", title="Bo")
    return execute(plan(asked, _CATALOG), lambda each: [found]).explain()


def _seconds(work: Callable[[str], object], piece: str, length: int) -> float:
    taken = []
    for attempt in range(3):  # each with a text of its own, which no cache has seen
        text = f"we discuss {piece * ((length - 20) // len(piece))}x{attempt}"
        started = time.process_time()
        work(text)
        taken.append(time.process_time() - started)
    return min(taken)


@pytest.mark.parametrize("piece", _REPEATED, ids=ascii)
@pytest.mark.parametrize(
    ("work", "length"),
    [(_plan, MAX_QUESTION_LENGTH), (_store, _RECORD_LENGTH), (_rank, _RECORD_LENGTH)],
    ids=["plan", "store", "rank"],
)
def test_growth_is_linear(work: Callable[[str], object], length: int, piece: str) -> None:
    short = max(_seconds(work, piece, length // _GROWTH), _TOO_QUICK_TO_TELL)

    assert _seconds(work, piece, length) < _MOST_SLOWDOWN * short
