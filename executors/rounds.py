"""The whole search, from a plan to its response.

A *pass* is one query to the store, such as "the 30 best word matches among what Ana said". It only
finds *candidates*, and has no say in their order. A *round* is a set of passes that can run side by
side. The plan holds the first round.

After a round, a cheap draft ranking shows whether the evidence is sufficient. If it is not, the
draft suggests the next round's passes: the turns around the best candidates, the names in them,
the words that they lack, or looser constraints. When the rounds are over, the full ranking runs
once, and the best candidates become hits.

If the first round shows that a word of the question is mistyped, the question is planned again,
and the next round runs the new plan's passes.

Nothing here does I/O. The search yields its passes to a driver, so it serves every store, sync and
async.
"""

import time
from collections.abc import Callable, Sequence

from executors.drivers.steps import Deadline, Steps
from executors.errors import DeadlineError
from executors.model_steps import Models, ModelSteps
from executors.observing import observer
from executors.pool import Pool
from executors.response import Response
from executors.spelling import respelt_plan
from executors.stages.constraints import admit
from executors.stages.follow_ups import follow_ups
from executors.stages.hits import respond
from executors.stages.ordering import awaits_order
from executors.stages.queries import with_queries
from executors.stages.ranking import Ranking
from executors.stages.rivals import with_rival
from executors.stores.results import PassResult
from executors.trace import Trace, logger
from planner.frozen import altered
from planner.plans import Pass, Plan

RoundRunner = Callable[[Sequence[Pass], float | None], Steps[list[PassResult | Exception]]]

_NO_MODELS = Models()


def search(
    plan: Plan,
    run_round: RoundRunner,
    deadline: Deadline,
    trace: Trace,
    models: Models = _NO_MODELS,
) -> Steps[Response]:
    model_steps = ModelSteps(models, deadline, trace)
    ranking = yield from run_rounds(plan, run_round, model_steps)
    ranking = yield from model_steps.rerank(ranking)
    return respond(with_rival(ranking), trace)


def run_rounds(plan: Plan, run_round: RoundRunner, model_steps: ModelSteps) -> Steps[Ranking]:
    pool, deadline, trace = Pool(plan), model_steps.deadline, model_steps.trace
    passes: Sequence[Pass] = plan.passes
    known = 0  # candidates before this round
    for number in range(1, plan.max_rounds + 1):
        results = yield from run_round(passes, deadline.remaining)
        trace.add_round(plan, number, passes, results)
        pool.add_round(number, passes, results)
        if number == 1 and (revised := (yield from respelt_plan(pool, deadline))):
            plan, pool = revised, pool.asked_as(revised)
        is_last = number == plan.max_rounds
        # Deeper passes get their turn before any constraint is loosened.
        admitted = admit(pool, may_relax=is_last or number > 1)
        if not admitted.candidates:
            trace.raise_failure()  # or the failure would pass for "nothing found"
        if is_last or (number > 1 and len(admitted.candidates) <= known):
            break
        draft = with_queries(Ranking(admitted, draft=True), draft=True)
        is_settled = draft.is_sufficient() and not awaits_order(draft.candidates)
        known = len(admitted.candidates)
        passes, seeds, event = follow_ups(draft, is_settled=is_settled)
        if number == 1 and not is_settled:
            passes = [*passes, *(yield from model_steps.rewrite(plan))]
        if passes and deadline.remaining == 0:
            trace.fail(f"round {number + 1}", DeadlineError("the timeout ran out"))
            if not admitted.candidates:
                trace.raise_failure()
        if not passes or deadline.remaining == 0:
            break
        pool.seeds += seeds
        pool.event = event
    return with_queries(Ranking(admitted), draft=False)


def timed(steps: Steps[Response]) -> Steps[Response]:
    started = time.perf_counter()
    response = yield from steps
    elapsed_ms = (time.perf_counter() - started) * 1000
    logger.debug(  # never the question or a record, which are the user's
        "%s search: %d hits, coverage %s, cache %s, %.1f ms",
        *(response.classification, len(response.hits), response.coverage, response.cache),
        elapsed_ms,
    )
    observer.get().searched(response)
    return altered(response, elapsed_ms=elapsed_ms)
