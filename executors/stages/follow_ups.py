"""Derives the next round's passes from what the earlier ones found and lacked."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import compress

from executors.found import Outcome
from executors.response import Coverage
from executors.stages.hops import Lead, find_leads, hop_passes
from executors.stages.signals.content import counted
from executors.stages.standing import Standing, on_topic
from planner.catalog import PassKind
from planner.constraints import Constraint, Reason, combined
from planner.plans import Pass, Plan, Purpose

_DEEPER = 5  # times the limit
_MOST_TRIALS = 12
_MOST_REWRITES = 3


def follow_ups(
    plan: Plan, standing: Standing, outcomes: Sequence[Outcome], followed: tuple[Lead, ...]
) -> tuple[list[Pass], tuple[Lead, ...]]:
    """The passes that have not run yet, and every lead that is being followed."""
    template = replace(plan.passes[0], filter=combined(standing.constraints), targets=())
    passes = [*_deeper(plan, standing, outcomes), *_for_missing(plan, standing, template)]
    if Purpose.RELAXATION in plan.follow_ups and not standing.relaxations:
        passes += _relaxation_trials(plan, standing)
    if Purpose.NEIGHBOURS in plan.follow_ups:
        passes += _neighbours(plan, standing, template)
    leads = []
    if Purpose.HOP in plan.follow_ups:
        leads = find_leads(standing.matches, standing.timed.logits, followed)
        passes += hop_passes(standing.matches, leads, template)
    asked = {_job(outcome.asked) for outcome in outcomes}
    new = {job: each for each in passes if (job := _job(each)) not in asked}
    return list(new.values()), (*followed, *leads)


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


def _job(asked: Pass) -> object:
    """What a store would have to do, whatever the purpose."""
    return asked.kind, asked.query, asked.limit, asked.filter, asked.targets


def _main_passes(plan: Plan) -> Iterator[Pass]:
    return (each for each in plan.passes if each.purpose is Purpose.MAIN)


def _deeper(plan: Plan, standing: Standing, outcomes: Sequence[Outcome]) -> Iterator[Pass]:
    """Repeat a full pass with a higher limit, if it was spent on rejects or all of it counts."""
    rejected = {each.id for each in standing.rejected}
    matches = set(compress(standing.matches.row_of, counted(standing.matches).tolist()))
    if not rejected and not matches:
        return
    for asked, number, found in outcomes:
        if number == outcomes[-1].round and len(found.entries) == asked.limit:
            ids = {entry.id for entry in found.entries}
            starved = len(ids - rejected) < plan.request.k and not ids.isdisjoint(rejected)
            if starved or (asked.kind is not PassKind.VECTOR and ids <= matches):
                yield replace(asked, limit=asked.limit * _DEEPER, purpose=Purpose.CORRECTION)


def _for_missing(plan: Plan, standing: Standing, template: Pass) -> Iterator[Pass]:
    """Search for what the best hits lack by itself, so that commoner words cannot crowd it out."""
    evidence = standing.evidence
    if PassKind.TEXT not in plan.catalog.passes or not standing.entries:
        return
    base = replace(template, kind=PassKind.TEXT, purpose=Purpose.CORRECTION)
    if evidence.missing_words and evidence.coverage is not Coverage.DIRECT:
        query = " ".join(dict.fromkeys(evidence.missing_words))
        if query != plan.passes[0].query:
            yield replace(base, query=query, limit=plan.request.k)
    for facet in (plan.reading.facets[at] for at in evidence.missing_facets):
        yield replace(base, query=facet.label)


def _relaxation_trials(plan: Plan, standing: Standing) -> Iterator[Pass]:
    """Try every width at once, so that relaxing costs one round however far it has to go."""
    if any(on_topic(standing.matches)):
        return
    yielding = [
        each
        for each in plan.constraints
        if each.looser and (not standing.entries or each.reason is Reason.TIME_PHRASE)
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


def _neighbours(plan: Plan, standing: Standing, template: Pass) -> Iterator[Pass]:
    settings = plan.settings
    best = (standing.entries[row] for row in standing.order[: settings.anchors])
    if anchors := tuple(entry.id for entry in best if entry.thread is not None):
        yield replace(
            template,
            kind=PassKind.NEIGHBOURS,
            purpose=Purpose.NEIGHBOURS,
            query="",
            targets=anchors,
            reach=settings.reach,
            limit=len(anchors) * (2 * settings.reach + 1),
        )
