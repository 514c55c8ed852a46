"""The round loop. It does no I/O of its own, so it serves every store, sync and async."""

import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from executors.cache import altered
from executors.errors import DeadlineError, PassError
from executors.found import Found, Outcome
from executors.response import PassTrace, Response
from executors.stages.answer import answer, rerank_texts, reranked
from executors.stages.follow_ups import follow_ups, rewritten
from executors.stages.hops import Lead
from executors.stages.standing import Standing, take_stock
from executors.steps import Deadline, Steps, call, limited
from planner.errors import InputError, RecallplanError
from planner.plans import Pass, Plan, Purpose

logger = logging.getLogger("recallplan")

T = TypeVar("T")

RoundRunner = Callable[[Sequence[Pass], float | None], Steps[list[Found | Exception]]]
Reranker = Callable[[str, list[str]], Any]
Rewriter = Callable[[str], Any]


@dataclass
class Log:
    """What has happened in one search so far."""

    outcomes: list[Outcome] = field(default_factory=list)
    traces: list[PassTrace] = field(default_factory=list)
    failures: list[Exception] = field(default_factory=list)
    degradations: list[str] = field(default_factory=list)

    def record(self, plan: Plan, number: int, asked: Pass, result: Found | Exception) -> None:
        if isinstance(result, InputError):  # a mistake in the call, which no other pass makes good
            raise result
        shared = {clause for each in plan.constraints for clause in each.filter.clauses}
        trace = PassTrace(
            round=number,
            kind=asked.kind,
            purpose=asked.purpose,
            query=asked.query,
            filter=" and ".join(str(each) for each in asked.filter.clauses if each not in shared),
            path=result.path if isinstance(result, Found) else "",
            found=len(result.entries) if isinstance(result, Found) else 0,
            error=None if isinstance(result, Found) else _describe(result),
        )
        self.traces.append(trace)
        if isinstance(result, Exception):
            self.fail(f"the {asked.kind} pass", result)
        else:
            self.outcomes.append(Outcome(asked, number, result))
            if result.degraded:
                self.degradations.append(result.degraded)

    def fail(self, step: str, error: Exception) -> None:
        self.failures.append(error)
        self.degradations.append(f"{step} failed: {_describe(error)}")
        logger.debug("%s failed", step, exc_info=error)

    def optional(self, step: str, steps: Steps[T], fallback: T) -> Steps[T]:
        """Run a step that the search can do without."""
        try:
            return (yield from steps)
        except InputError:
            raise
        except Exception as error:
            self.fail(step, error)
            return fallback

    def raise_failure(self) -> None:
        if self.failures:
            first = self.failures[0]
            if isinstance(first, RecallplanError):
                raise first
            raise PassError(self.degradations[0]) from first


def search(
    plan: Plan,
    run_round: RoundRunner,
    deadline: Deadline,
    reranker: Reranker | None = None,
    rewriter: Rewriter | None = None,
) -> Steps[Response]:
    log = Log()
    standing = yield from gather_evidence(plan, run_round, deadline, log, rewriter)
    if reranker and plan.request.rerank is not False:
        reranking = _rerank(plan, standing, reranker, deadline)
        standing = yield from log.optional("the reranker", reranking, standing)
    return answer(plan, standing, log.traces, log.degradations)


def timed(steps: Steps[Response]) -> Steps[Response]:
    started = time.perf_counter()
    response = yield from steps
    return altered(response, elapsed_ms=(time.perf_counter() - started) * 1000)


def gather_evidence(
    plan: Plan,
    run_round: RoundRunner,
    deadline: Deadline,
    log: Log,
    rewriter: Rewriter | None = None,
) -> Steps[Standing]:
    passes: Sequence[Pass] = plan.passes
    leads: tuple[Lead, ...] = ()
    seen = 0
    for number in range(1, plan.max_rounds + 1):
        results = yield from run_round(passes, deadline.remaining)
        for asked, result in zip(passes, results, strict=True):
            log.record(plan, number, asked, result)
        last = number == plan.max_rounds
        # Wider passes get their turn before anything is loosened.
        standing = take_stock(plan, log.outcomes, leads, may_relax=last or number > 1)
        if not standing.entries:
            log.raise_failure()  # or the failure would pass for "nothing found"
        if last or standing.evidence.sufficient or (number > 1 and len(standing.entries) <= seen):
            break
        seen = len(standing.entries)
        passes, leads = follow_ups(plan, standing, log.outcomes, leads)
        if rewriter and number == 1 and Purpose.REWRITE in plan.follow_ups:
            rewriting = _rewrite(plan, rewriter, deadline)
            passes = [*passes, *(yield from log.optional("the rewriter", rewriting, []))]
        if passes and deadline.remaining == 0:
            log.fail(f"round {number + 1}", DeadlineError("the timeout ran out"))
            if not standing.entries:
                log.raise_failure()
            break
        if not passes:
            break
    return standing


def _rewrite(plan: Plan, rewriter: Rewriter, deadline: Deadline) -> Steps[list[Pass]]:
    queries = yield from limited(call(rewriter, plan.request.question), deadline.remaining)
    return rewritten(plan, queries)


def _rerank(
    plan: Plan, standing: Standing, reranker: Reranker, deadline: Deadline
) -> Steps[Standing]:
    if not (texts := rerank_texts(plan, standing)):
        return standing
    scoring = call(reranker, plan.request.question, texts)
    return reranked(plan, standing, (yield from limited(scoring, deadline.remaining)))


def _describe(error: Exception) -> str:
    return str(error) if isinstance(error, RecallplanError) else f"{type(error).__name__}: {error}"
