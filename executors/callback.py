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
from datetime import tzinfo
from functools import partial

import numpy as np

from executors.cache import Cache, CacheSlot
from executors.drivers.steps import Deadline, Steps, apart, arun, call, gather, run
from executors.found import Entry, Found, spaced
from executors.records import Answer, Candidate
from executors.response import Response
from executors.rounds import search, timed
from executors.trace import Log
from executors.vectors import unit_rows
from planner.checks import refusal
from planner.plans import Pass, Plan
from planner.text.analysis import analyse
from planner.times import read_time

PassCallback = Callable[[Pass], Iterable[Candidate]]
AsyncPassCallback = Callable[
    [Pass], Awaitable[Iterable[Candidate]] | AsyncIterable[Candidate] | Iterable[Candidate]
]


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
    run_round = partial(_run_round, run_pass, plan.request.tz)
    fresh = apart(search(plan, run_round, Deadline(plan.request.timeout), Log()), punctual=True)
    if cache is None:
        return (yield from fresh)
    slot = CacheSlot(cache, plan.request.tenant, plan.canonical, version)
    return slot.get() or slot.put((yield from fresh))


def _run_round(
    run_pass: AsyncPassCallback, tz: tzinfo, passes: Sequence[Pass], timeout: float | None
) -> Steps[list[Found | Exception]]:
    answers = yield from gather([_run_pass(run_pass, each) for each in passes], timeout)
    results: list[Found | Exception] = []
    for answer in answers:  # here, because a branch's own code runs on the event loop
        try:
            results.append(answer if isinstance(answer, Exception) else _found(answer, tz))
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


def _found(answer: Answer, tz: tzinfo) -> Found:
    entries = [_entry(candidate, tz) for candidate in answer]
    scores = [float(each.score) for each in answer if each.score is not None]
    if not all(map(math.isfinite, scores)):
        raise refusal("a candidate's score", "a finite number or None", scores)
    scored = scores if len(scores) == len(entries) else None
    return Found(entries, answer.path, scored, degraded=answer.degraded)


def _entry(candidate: object, tz: tzinfo) -> Entry:
    if not isinstance(candidate, Candidate):
        raise refusal("each item that run_pass returns", "a Candidate", candidate)
    if not isinstance(candidate.text, str):
        raise refusal(f"the text of candidate {candidate.id!r}", "a str", candidate.text)
    if not isinstance(candidate.metadata, Mapping | None):
        raise refusal(f"the metadata of {candidate.id!r}", "a mapping", candidate.metadata)
    vectors = None
    if candidate.vector is not None:
        vectors = np.asarray(candidate.vector, np.float32)[np.newaxis]
        if vectors.ndim != 2 or not np.isfinite(vectors).all():
            raise refusal(f"the vector of {candidate.id!r}", "finite numbers", candidate.vector)
    analysis = analyse(candidate.text, candidate.title)
    return Entry(
        id=candidate.id,
        text=candidate.text,
        seconds=-math.inf if candidate.time is None else read_time(candidate.time, tz).timestamp(),
        actor=candidate.actor,
        thread=candidate.thread,
        title=candidate.title,
        kind=candidate.kind,
        key=candidate.key,
        source=candidate.source or None,
        stored_metadata=candidate.metadata,
        line=spaced(" ".join(analysis.terms)),
        traits=analysis.traits,
        title_key=analysis.title_key,
        vectors=None if vectors is None else unit_rows(vectors),
        tenant=candidate.tenant,
        complete=candidate.complete,
    )
