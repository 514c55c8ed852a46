"""Turns a ranking into the response. Only here do candidates become objects."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from executors.arrays import Integers
from executors.candidates import Candidates
from executors.response import CacheStatus, Coverage, Hit, Rejection, Relaxation, Response
from executors.stages.constraints import objection
from executors.stages.coverage import facet_shares, missing_facets, missing_words
from executors.stages.diversity import choose
from executors.stages.passages import best_passage
from executors.stages.ranking import Ranking
from executors.stages.repeats import copied
from executors.stages.signals import FEATURES
from executors.stages.signals.aggregation import counted
from executors.stages.updates import conflict_note
from executors.trace import Trace
from planner.classes import QuestionClass
from planner.constraints import Reason
from planner.frozen import quick_constructor
from planner.plans import Purpose
from planner.request import was_wrapped

_SPEAKS_FOR_SIDE = 0.8  # of the best share of the side's words
_STRONG_LINK = 0.3
_HITS_FOR_EACH_LINK = 3
_new_hit, _new_response = quick_constructor(Hit), quick_constructor(Response)
_EXPLAINED = [feature for feature in FEATURES if feature.why]


def respond(ranking: Ranking, trace: Trace) -> Response:
    candidates, evidence, scores = ranking.candidates, ranking.evidence, ranking.scores
    plan, order = candidates.plan, ranking.order
    rejected, relaxations = _rejections(ranking), list(ranking.admission.relaxations)
    if floor := plan.request.min_score:
        label, kept = f"score at least {floor}", int(np.count_nonzero(scores[order] >= floor))
        if len(order) and not kept and plan.request.relax:
            relaxations.append(Relaxation(Reason.MIN_SCORE, label, "anything"))
        else:
            order, below = order[:kept], map(candidates.record, order[kept:].tolist())
            rejected += (Rejection(record.id, Reason.MIN_SCORE, label) for record in below)

    sides = _representatives(candidates, order)
    rivals = [
        rank
        for at in ranking.recency.update.rivals
        for rank in np.flatnonzero(order == at).tolist()
    ]
    ranks = choose(candidates, order, scores, [*sides, *_best_linked(ranking, order), *rivals])
    places = order[ranks]
    reasons = _reasons(ranking, places)
    for rank, why in zip(ranks, reasons, strict=True):
        if rank in sides:
            why.append(f"speaks for {sides[rank]!r}")
    hits = tuple(map(partial(_hit, ranking), places.tolist(), scores[places].tolist(), reasons))

    coverage = evidence.coverage if hits else Coverage.NONE
    if coverage is Coverage.DIRECT and (relaxations or not sides.keys() <= set(ranks)):
        coverage = Coverage.PARTIAL
    count = left_out = 0
    if candidates.reading.is_a(QuestionClass.AGGREGATION):
        count = int((matching := counted(candidates)).sum())
        left_out = count - int(matching[places].sum())
    return _new_response(
        hits=hits,
        classification=plan.classification.main,
        coverage=coverage,
        confidence=evidence.confidence if hits else 0.0,
        passes=tuple(trace.passes),
        steps=tuple(trace.steps),
        rejected=tuple(rejected),
        relaxations=tuple(relaxations),
        truncated=left_out > 0,
        degraded="; ".join(dict.fromkeys(trace.degradations)) or None,
        notes=tuple(_notes(ranking, hits, count, left_out)),
        cache=CacheStatus.OFF,
        elapsed_ms=0.0,
        _reading=tuple(plan.summary()),
        _copied=copied(candidates, order, ranks),
    )


def _rejections(ranking: Ranking) -> list[Rejection]:
    pool = ranking.candidates.pool
    tenant = f"tenant {pool.plan.request.tenant!r}"
    foreign = (Rejection(id, Reason.TENANT, tenant) for id in dict.fromkeys(pool.foreign))
    return [*foreign, *ranking.admission.rejected.values()]


def _representatives(candidates: Candidates, order: Integers) -> dict[int, str]:
    """For each facet, the rank of the best candidate that speaks for it, with the facet's label."""
    sides: dict[int, str] = {}
    for facet, shares in zip(candidates.reading.facets, facet_shares(candidates), strict=True):
        if (best := shares[order].max(initial=0)) > 0:
            sides.setdefault(int((shares[order] >= _SPEAKS_FOR_SIDE * best).argmax()), facet.label)
    return sides


def _best_linked(ranking: Ranking, order: Integers) -> list[int]:
    """The rank of the best candidate for each strongly linked name.

    Such a record may share no word with the question, and so would not be a hit on its score.
    """
    if ranking.evidence.coverage is Coverage.DIRECT:
        return []
    strong = (linked[order] > _STRONG_LINK for linked in ranking.candidates.linked)
    most = ranking.candidates.plan.request.k // _HITS_FOR_EACH_LINK
    return [int(each.argmax()) for each in strong if each.any()][:most]


def _reasons(ranking: Ranking, places: Integers) -> list[list[str]]:
    """For each hit, the features worth a mention, in the words of their signals."""
    hits, features = places.tolist(), ranking.features
    reasons: list[list[str]] = [[] for _ in hits]
    if explained := [each for each in _EXPLAINED if each.name in features]:
        names, _, wordings, least, _ = zip(*explained, strict=True)
        values = np.array(list(map(features.__getitem__, names))).take(places, axis=1)
        ranks, columns = (least <= values.T).nonzero()
        for rank, column in zip(ranks.tolist(), columns.tolist(), strict=True):
            if callable(said := wordings[column]):
                said = said(ranking.candidates, hits[rank])
            if said and said not in reasons[rank]:
                reasons[rank].append(said)
    for at, why in zip(hits, reasons, strict=True):
        if at in ranking.recency.reasons:
            why.append(ranking.recency.reasons[at])
        if ranking.reranked:
            why.append("scored by the reranker")
    return reasons


def _hit(ranking: Ranking, at: int, score: float, why: list[str]) -> Hit:
    candidates = ranking.candidates
    pool, plan, row = candidates.pool, candidates.plan, candidates.row_list[at]
    broken = objection(pool, row, plan.constraints) if ranking.admission.relaxations else None
    if broken:
        why.append(f"outside {broken.constraint}")
    return _new_hit(
        **pool.fields(row),
        score=score,
        passage=best_passage(candidates, at),
        why=tuple(why) or ("no strong match; among the nearest",),
        relaxed=bool(broken) or score < (plan.request.min_score or 0),
        superseded=at in ranking.recency.successors,
    )


def _notes(ranking: Ranking, hits: Sequence[Hit], matching: int, left_out: int) -> Iterator[str]:
    candidates, plan = ranking.candidates, ranking.candidates.plan
    if not candidates and plan.constraints:
        yield f"nothing found that meets: {'; '.join(each.label for each in plan.constraints)}"
    elif candidates and not hits:
        yield f"nothing scored at least {plan.request.min_score}"
    if was_wrapped(plan.request):
        yield f"a wrapper was set aside, and the search was for {plan.request.question!r}"
    if plan.reading.excluded:
        yield f"the question rules out records from {', '.join(plan.reading.excluded)}"
    for typed, read in plan.respellings:
        yield f"no record has {typed!r}, so it was read as {read!r}"
    if _filter_was_ignored(ranking):
        yield "a pass returned candidates that its filter does not allow, so matches may be missing"
    if hits and ranking.recency.update.rivals:
        yield conflict_note(candidates, ranking.recency.update)
    if left_out:
        yield f"at least {matching} records match, and {left_out} of them are left out"
    elif matching:
        yield f"{matching} of the hits count as matches"
    for label in missing_facets(candidates):
        yield f"nothing found for {label!r}"
    if hits and (words := missing_words(candidates, ranking.top)):
        yield f"the best hits lack: {', '.join(words)}"


def _filter_was_ignored(ranking: Ranking) -> bool:
    """Only a relaxation's passes may return what the constraints reject."""
    pool, rejected = ranking.candidates.pool, ranking.admission.rejected.keys()
    strict = (each for each in pool.passes if each.asked.purpose is not Purpose.RELAXATION)
    return bool(pool.foreign or (rejected and any(rejected & each.rows for each in strict)))
