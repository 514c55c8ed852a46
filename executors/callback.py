"""Runs plans through a caller's own pass callback."""

import math
from collections.abc import (
    AsyncIterable,
    Awaitable,
    Callable,
    Hashable,
    Iterable,
    Iterator,
    Mapping,
    Sequence,
)
from dataclasses import replace
from datetime import datetime, tzinfo
from functools import lru_cache, partial
from typing import Any

import numpy as np

from executors.cache import Cache, CacheSlot
from executors.drivers.steps import Deadline, Steps, apart, arun, call, gather, run
from executors.records import Answer, Candidate
from executors.response import Response
from executors.rounds import search, timed
from executors.stores.results import PassResult
from executors.stores.rows import NO_TIME, Row, analysis_fields, packed_list
from executors.trace import Trace
from executors.vectors import unit_rows
from planner.checks import refusal
from planner.fields import LABEL_NAMES, LIST_NAMES, LISTS
from planner.plans import Pass, Plan
from planner.times import read_time, to_milliseconds

PassCallback = Callable[[Pass], Iterable[Candidate]]
AsyncPassCallback = Callable[
    [Pass], Awaitable[Iterable[Candidate]] | AsyncIterable[Candidate] | Iterable[Candidate]
]
_Analyser = Callable[[str, str | None, Sequence[str] | None], dict[str, Any]]


def execute(
    plan: Plan, run_pass: PassCallback, *, cache: Cache | None = None, version: Hashable = None
) -> Response:
    """Run `plan`, calling `run_pass` for each pass in turn.

    `version` stands for the state of your data: give a new one after a write, and the cache will
    not serve older answers. If the request has a timeout, `run_pass` is called on a worker thread.
    """
    return run(timed(_execute(plan, run_pass, cache, version)))


async def aexecute(
    plan: Plan, run_pass: AsyncPassCallback, *, cache: Cache | None = None, version: Hashable = None
) -> Response:
    """Like `execute`, with the passes of each round running concurrently."""
    return await arun(timed(_execute(plan, run_pass, cache, version)))


def _execute(
    plan: Plan, run_pass: AsyncPassCallback, cache: Cache | None, version: Hashable
) -> Steps[Response]:
    if not isinstance(plan, Plan):
        raise refusal("plan", "a Plan, as in execute(plan(Request(...)), run_pass)", plan)
    if not isinstance(cache, Cache | None):
        raise refusal("cache", "a Cache or None", cache)
    # Passes often return the same record, which is analysed once in a search.
    read = partial(_result, tz=plan.request.tz, analyser=lru_cache(maxsize=None)(analysis_fields))
    run_round = partial(_run_round, run_pass, read)
    fresh = apart(search(plan, run_round, Deadline(plan.request.timeout), Trace()), punctual=True)
    if cache is None:
        return (yield from fresh)
    slot = CacheSlot(cache, plan.request.tenant, plan.canonical, version)
    return slot.get() or slot.put((yield from fresh))


def _run_round(
    run_pass: AsyncPassCallback,
    read: Callable[[Answer], PassResult],
    passes: Sequence[Pass],
    timeout: float | None,
) -> Steps[list[PassResult | Exception]]:
    answers = yield from gather([_run_pass(run_pass, each) for each in passes], timeout)
    results: list[PassResult | Exception] = []
    for answer in answers:  # here, because a branch's own code runs on the event loop
        try:
            results.append(answer if isinstance(answer, Exception) else read(answer))
        except Exception as error:
            results.append(error)
    return results


def _run_pass(run_pass: AsyncPassCallback, asked: Pass) -> Steps[Answer]:
    returned: object = yield from call(run_pass, asked)
    if isinstance(returned, Iterator):  # a generator does its work only now
        returned = yield from call(list, returned)
    if not isinstance(returned, Iterable):
        raise refusal("what run_pass returns", "a list of Candidate", returned)
    return returned if isinstance(returned, Answer) else Answer(list(returned), "callback")


def _result(answer: Answer, tz: tzinfo, analyser: _Analyser) -> PassResult:
    offered = [_checked(candidate, tz) for candidate in answer]
    scores = [float(each.score) for each in offered if each.score is not None]
    if not all(map(math.isfinite, scores)):
        raise refusal("a candidate's score", "a finite number or None", scores)
    return PassResult(
        [_row(candidate, analyser) for candidate in offered],
        answer.path,
        offered=offered,
        scores=scores if len(scores) == len(offered) else None,
        degraded=answer.degraded,
    )


def _checked(candidate: object, tz: tzinfo) -> Candidate:
    if not isinstance(candidate, Candidate):
        raise refusal("each item that run_pass returns", "a Candidate", candidate)
    if not isinstance(candidate.text, str):
        raise refusal(f"the text of candidate {candidate.id!r}", "a str", candidate.text)
    if not isinstance(candidate.metadata, Mapping | None):
        raise refusal(f"the metadata of {candidate.id!r}", "a mapping", candidate.metadata)
    time = None if candidate.time is None else read_time(candidate.time, tz)
    expires = None if candidate.expires is None else read_time(candidate.expires, tz, "expires")
    lists: dict[str, Any] = {
        each.name: each.check_list(given or ())
        for each in LISTS
        if (given := getattr(candidate, each.name)) != ()
    }
    return replace(candidate, time=time, expires=expires, source=candidate.source or None, **lists)


def _row(candidate: Candidate, analyser: _Analyser) -> Row:
    """What the table needs of it. Filters and hits read the candidate itself."""
    vector = np.asarray(() if candidate.vector is None else candidate.vector, np.float64)
    if vector.ndim != 1 or not np.isfinite(vector).all():
        raise refusal(f"the vector of {candidate.id!r}", "finite numbers", candidate.vector)
    labels = {name: getattr(candidate, name) for name in LABEL_NAMES}
    labels["key"] = candidate.key or None  # or all records with a blank one would share a key
    labels |= {name: packed_list(getattr(candidate, name)) for name in LIST_NAMES}
    return Row(
        id=candidate.id,
        position=0,
        revision=0,
        time=to_milliseconds(candidate.time) if isinstance(candidate.time, datetime) else NO_TIME,
        text=candidate.text,
        expires=None,
        owner=candidate.owner,
        metadata="{}",
        corrections=None,
        passages=min(len(vector), 1),
        vectors=unit_rows(vector).astype("<f4").tobytes() if len(vector) else b"",
        **labels,
        **analyser(candidate.text, candidate.title, candidate.keywords),
    )
