"""The round loop. It does no I/O of its own, so it serves every store, sync and async."""

import time
from collections.abc import Callable, Sequence

from executors.cache import altered
from executors.drivers.steps import Deadline, Steps
from executors.errors import DeadlineError
from executors.found import Found
from executors.model_steps import Models, ModelSteps
from executors.response import Response
from executors.stages.answer import answer
from executors.stages.follow_ups import follow_ups
from executors.stages.hops import Lead
from executors.stages.standing import Standing, take_stock
from executors.trace import Log, logger
from planner.plans import Pass, Plan

RoundRunner = Callable[[Sequence[Pass], float | None], Steps[list[Found | Exception]]]

_NO_MODELS = Models()


def search(
    plan: Plan, run_round: RoundRunner, deadline: Deadline, log: Log, models: Models = _NO_MODELS
) -> Steps[Response]:
    standing = yield from gather_evidence(plan, run_round, deadline, log, models)
    standing = yield from ModelSteps(models, deadline, log).rerank(plan, standing)
    return answer(plan, standing, log.traces, log.steps, log.degradations)


def timed(steps: Steps[Response]) -> Steps[Response]:
    started = time.perf_counter()
    response = yield from steps
    elapsed_ms = (time.perf_counter() - started) * 1000
    logger.debug(  # never the question or a record, which are the user's
        "%s search: %d hits, coverage %s, cache %s, %.1f ms",
        *(response.classification, len(response.hits), response.coverage, response.cache),
        elapsed_ms,
    )
    return altered(response, elapsed_ms=elapsed_ms)


def gather_evidence(
    plan: Plan,
    run_round: RoundRunner,
    deadline: Deadline,
    log: Log,
    models: Models = _NO_MODELS,
) -> Steps[Standing]:
    passes: Sequence[Pass] = plan.passes
    leads: tuple[Lead, ...] = ()
    seen, standing = 0, None
    for number in range(1, plan.max_rounds + 1):
        results = yield from run_round(passes, deadline.remaining)
        for asked, result in zip(passes, results, strict=True):
            log.record(plan, number, asked, result)
        last = number == plan.max_rounds
        # Wider passes get their turn before anything is loosened.
        standing = take_stock(plan, log.outcomes, leads, standing, may_relax=last or number > 1)
        if not standing.entries:
            log.raise_failure()  # or the failure would pass for "nothing found"
        if last or standing.evidence.sufficient or (number > 1 and len(standing.entries) <= seen):
            break
        seen = len(standing.entries)
        passes, leads = follow_ups(plan, standing, log.outcomes, leads)
        if number == 1:
            passes = [*passes, *(yield from ModelSteps(models, deadline, log).rewrite(plan))]
        if passes and deadline.remaining == 0:
            log.fail(f"round {number + 1}", DeadlineError("the timeout ran out"))
            if not standing.entries:
                log.raise_failure()
            break
        if not passes:
            break
    assert standing
    return standing
