"""Turns where a search stands into its response."""

from collections.abc import Iterator, Sequence

import numpy as np

from executors.response import (
    CacheStatus,
    Coverage,
    Hit,
    PassTrace,
    Rejection,
    Relaxation,
    Response,
    StepTrace,
)
from executors.stages.constraints import objection
from executors.stages.diversity import choose
from executors.stages.reasons import best_passage, reasons
from executors.stages.signals.content import counted
from executors.stages.signals.facets import facet_shares
from executors.stages.standing import Standing
from planner.constraints import Reason
from planner.plans import Plan

_SPEAKS_FOR_SIDE = 0.8  # of the best share of the side's words
_STRONG_LINK = 0.3
_HITS_FOR_EACH_LINK = 3


def answer(
    plan: Plan,
    standing: Standing,
    traces: Sequence[PassTrace],
    steps: Sequence[StepTrace],
    degradations: Sequence[str],
) -> Response:
    request = plan.request
    floor = request.min_score or 0
    label = f"score at least {floor}"
    rows = standing.order[: np.count_nonzero(standing.scores[standing.order] >= floor)]
    rejected, relaxations = list(standing.rejected), list(standing.relaxations)
    if standing.order and not rows and request.relax:
        rows = standing.order
        relaxations.append(Relaxation(Reason.MIN_SCORE, label, "anything"))
    below = standing.order[len(rows) :]
    rejected += [Rejection(standing.entries[row].id, Reason.MIN_SCORE, label) for row in below]
    sides = _representatives(standing, rows)
    entries = [standing.entries[row] for row in rows]
    reserved = [*sides, *_linked(standing, rows)[: request.k // _HITS_FOR_EACH_LINK]]
    chosen = choose(entries, standing.scores[rows], request.k, plan.diversity, reserved)
    picked = [rows[at] for at in chosen]
    explained = zip(chosen, reasons(standing, picked), strict=True)
    hits = tuple(_hit(plan, standing, rows[at], why, sides.get(at)) for at, why in explained)
    counts = counted(standing.matches)
    left_out = int(counts.sum() - counts[picked].sum())
    coverage = standing.evidence.coverage if hits else Coverage.NONE
    if coverage is Coverage.DIRECT and (relaxations or not sides.keys() <= set(chosen)):
        coverage = Coverage.PARTIAL
    return Response(
        hits=hits,
        classification=plan.classification.main,
        coverage=coverage,
        confidence=standing.evidence.confidence if hits else 0.0,
        passes=tuple(traces),
        steps=tuple(steps),
        rejected=tuple(rejected),
        relaxations=tuple(relaxations),
        truncated=left_out > 0,
        degraded="; ".join(dict.fromkeys(degradations)) or None,
        notes=tuple(_notes(plan, standing, hits, int(counts.sum()), left_out)),
        cache=CacheStatus.OFF,
        elapsed_ms=0.0,
        _reading=tuple(plan.summary()),
    )


def _representatives(standing: Standing, rows: list[int]) -> dict[int, str]:
    """For each facet, the position in `rows` of the best candidate that speaks for it."""
    facets = standing.matches.plan.reading.facets
    if not facets or not rows:
        return {}
    sides: dict[int, str] = {}
    for facet, shares in zip(facets, facet_shares(standing.matches)[rows].T, strict=True):
        if shares.max() > 0:
            sides.setdefault(int((shares >= _SPEAKS_FOR_SIDE * shares.max()).argmax()), facet.label)
    return sides


def _linked(standing: Standing, rows: list[int]) -> list[int]:
    """The position in `rows` of the best candidate on each strongly linked name.

    Such a record may share no word with the question, and so would not be a hit on its score.
    """
    if standing.evidence.coverage is Coverage.DIRECT:
        return []
    strong = (linked[rows] > _STRONG_LINK for linked in standing.matches.linked)
    return [int(each.argmax()) for each in strong if each.any()]


def _hit(plan: Plan, standing: Standing, row: int, why: list[str], side: str | None) -> Hit:
    entry, score = standing.entries[row], float(standing.scores[row])
    if side:
        why.append(f"speaks for {side!r}")
    broken = objection(entry, plan.constraints) if standing.relaxations else None
    if broken:
        why.append(f"outside {broken.constraint}")
    return Hit(
        id=entry.id,
        text=entry.text,
        time=entry.time,
        actor=entry.actor,
        thread=entry.thread,
        title=entry.title,
        kind=entry.kind,
        key=entry.key,
        source=entry.source,
        metadata=entry.own_metadata(),
        score=score,
        passage=best_passage(standing.matches, entry),
        why=tuple(why) or ("no strong match; among the nearest",),
        relaxed=bool(broken) or score < (plan.request.min_score or 0),
        superseded=row in standing.timed.superseded,
    )


def _notes(
    plan: Plan,
    standing: Standing,
    hits: Sequence[Hit],
    matching: int,
    left_out: int,
) -> Iterator[str]:
    if not standing.entries and plan.constraints:
        yield f"nothing found that meets: {'; '.join(each.label for each in plan.constraints)}"
    elif standing.entries and not hits:
        yield f"nothing scored at least {plan.request.min_score}"
    if standing.filters_ignored:
        yield "a pass returned candidates that its filter does not allow, so matches may be missing"
    if left_out:
        yield f"at least {matching} records match, and {left_out} of them are left out"
    elif matching:
        yield f"{matching} of the hits count as matches"
    for at in standing.evidence.missing_facets:
        yield f"nothing found for {plan.reading.facets[at].label!r}"
    if hits and standing.evidence.missing_words:
        yield f"the best hits lack: {', '.join(dict.fromkeys(standing.evidence.missing_words))}"
