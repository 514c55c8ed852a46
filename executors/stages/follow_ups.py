"""Derives the next round's passes from what the earlier ones found and lacked."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import NamedTuple

from executors.pool import Pool, Seed
from executors.stages.constraints import on_topic
from executors.stages.coverage import missing_facets, missing_words
from executors.stages.hops import NewPass, choose_seeds, hop_passes
from executors.stages.ordering import find_event, passes_beside_event, passes_further_in_time
from executors.stages.ranking import Ranking
from executors.stages.repeats import passes_beyond_repeats
from executors.stages.update_passes import update_passes
from planner.catalog import PassKind
from planner.constraints import Constraint, Reason, combined
from planner.plans import Pass, Plan, Purpose, job_of

_DEEPER = 5  # times the limit
_MOST_TRIALS = 12
_MOST_REWRITES = 3


class FollowUps(NamedTuple):
    passes: list[Pass]  # that have not run yet
    seeds: list[Seed]  # of the hops among them
    event: int | None  # the row that they look beside


def follow_ups(draft: Ranking, *, is_settled: bool) -> FollowUps:
    """An answer that `is_settled` is only checked for a change at another time."""
    pool, plan = draft.candidates.pool, draft.candidates.plan
    hard = combined(draft.admission.constraints)
    new_pass = partial(Pass, tenant=plan.request.tenant, kinds=plan.kinds, filter=hard)
    passes = list(update_passes(draft.candidates, draft.recency.update.history, new_pass))
    if is_settled:
        return FollowUps(_not_yet_run(passes, pool), [], None)
    passes += plan.passes if plan.respellings or plan.hints.forms else ()
    passes += [*_deeper(draft), *_for_what_is_missing(draft, new_pass)]
    passes += passes_beyond_repeats(draft.candidates, draft.order)
    passes += passes_further_in_time(draft.candidates, draft.weighted)
    if (event := find_event(draft.candidates, draft.weighted)) is not None:
        passes += passes_beside_event(draft.candidates, event, new_pass)
    if Purpose.RELAXATION in plan.follow_ups and not draft.admission.relaxations:
        passes += _relaxation_trials(draft)
    if Purpose.NEIGHBOURS in plan.follow_ups:
        passes += _neighbours(draft, new_pass)
    may_hop = Purpose.HOP in plan.follow_ups
    seeds = list(choose_seeds(draft.candidates, draft.recency.logits)) if may_hop else []
    for seed in seeds:
        passes += hop_passes(draft.candidates, seed, new_pass)
    return FollowUps(_not_yet_run(passes, pool), seeds, event)


def _not_yet_run(passes: list[Pass], pool: Pool) -> list[Pass]:
    done = [job_of(each.asked) for each in pool.passes]
    new: list[Pass] = []
    for each in passes:
        if (job := job_of(each)) not in done:
            done.append(job)
            new.append(each)
    return new


def rewritten(plan: Plan, queries: object) -> list[Pass]:
    """Passes for what a rewriter returned."""
    texts = [queries] if isinstance(queries, str) else queries
    if not isinstance(texts, list | tuple) or not all(isinstance(text, str) for text in texts):
        raise TypeError(f"expected a list of queries, got {type(queries).__name__}")
    return [
        replace(each, query=text, purpose=Purpose.REWRITE)
        for text in list(dict.fromkeys(filter(str.strip, texts)))[:_MOST_REWRITES]
        for each in _main_passes(plan)
        if each.query
    ]


def _main_passes(plan: Plan) -> Iterator[Pass]:
    return (each for each in plan.passes if each.purpose is Purpose.MAIN)


def _deeper(draft: Ranking) -> Iterator[Pass]:
    """Repeat a full pass with a higher limit, if rejects filled it or all of it is counted."""
    candidates, rejected = draft.candidates, draft.admission.rejected.keys()
    counted = set(compress(candidates.row_list, draft.features.get("counted", ())))
    pool = candidates.pool
    if not (rejected or counted or pool.foreign):
        return
    for asked, number, rows, returned, _ in pool.passes:
        if number == pool.passes[-1].round and returned == asked.limit:
            has_rejects = len(rows) < returned or not rejected.isdisjoint(rows)
            starved = has_rejects and len(set(rows) - rejected) < pool.plan.request.k
            all_counted = asked.kind is not PassKind.VECTOR and counted.issuperset(rows)
            if starved or all_counted:
                yield replace(asked, limit=asked.limit * _DEEPER, purpose=Purpose.CORRECTION)


def _for_what_is_missing(draft: Ranking, new_pass: NewPass) -> Iterator[Pass]:
    """Search for it alone, so that the question's commoner words cannot crowd it out."""
    plan = draft.candidates.plan
    if PassKind.TEXT not in plan.catalog.passes:
        return
    first = plan.passes[0]
    correction = partial(new_pass, kind=PassKind.TEXT, purpose=Purpose.CORRECTION)
    query = " ".join(missing_words(draft.candidates, draft.top))
    if query and query != first.query:
        yield correction(query=query, limit=plan.request.k)
    for label in missing_facets(draft.candidates):
        yield correction(query=label, limit=first.limit)


def _relaxation_trials(draft: Ranking) -> Iterator[Pass]:
    """Try every width at once, so that relaxing costs one round however far it has to go."""
    candidates, plan = draft.candidates, draft.candidates.plan
    if on_topic(candidates).any():
        return
    yielding = [
        each
        for each in plan.constraints
        if each.looser and (not candidates or each.reason is Reason.TIME_PHRASE)
    ]
    trials: list[Iterable[Constraint]] = [
        [step if other is each else other for other in plan.constraints]
        for each in yielding
        for step in each.steps()
    ]
    loosest = [each for each in plan.constraints if each not in yielding]
    for trial in (*trials[:_MOST_TRIALS], loosest):
        for each in _main_passes(plan):
            yield replace(each, filter=combined(trial), purpose=Purpose.RELAXATION)


def _neighbours(draft: Ranking, new_pass: NewPass) -> Iterator[Pass]:
    """The turns around the best candidates, which are called the anchors."""
    candidates, settings = draft.candidates, draft.candidates.plan.settings
    best = map(candidates.record, draft.order[: settings.anchors].tolist())
    if anchors := tuple(record.id for record in best if record.thread is not None):
        yield new_pass(
            kind=PassKind.NEIGHBOURS,
            purpose=Purpose.NEIGHBOURS,
            query="",
            targets=anchors,
            reach=settings.reach,
            limit=len(anchors) * (2 * settings.reach + 1),
        )
