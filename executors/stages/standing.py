"""Where a search stands after a round: its candidates checked, ranked and judged."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import attrgetter

import numpy as np

from executors.found import Entry, Outcome
from executors.response import Rejection, Relaxation
from executors.stages.constraints import admit, relax
from executors.stages.coverage import Evidence, assess
from executors.stages.fusion import Fused, fuse
from executors.stages.hops import Lead
from executors.stages.matching import Matches, Values
from executors.stages.merge import Pool, merge
from executors.stages.recency import Timed, apply_recency, current_by_key
from planner.constraints import Constraint, Reason
from planner.plans import Plan, Purpose

_KEY = attrgetter("key")
_ON_TOPIC_SHARE = 0.5
_ON_TOPIC_COSINE = 0.4
SCORE_SPREAD = 0.2  # how fast scores fall away from the best, for each unit of log-odds


@dataclass(frozen=True, slots=True, kw_only=True)
class Standing:
    matches: Matches
    fused: Fused
    current: dict[str, Entry]  # by key
    timed: Timed
    order: list[int]  # rows, best first
    scores: Values
    evidence: Evidence
    constraints: Sequence[Constraint]  # as loosened
    rejected: Sequence[Rejection]
    relaxations: Sequence[Relaxation]
    filters_ignored: bool
    reranked: bool = False

    @property
    def entries(self) -> Sequence[Entry]:
        return self.matches.entries


def take_stock(
    plan: Plan,
    outcomes: Sequence[Outcome],
    leads: Sequence[Lead],
    earlier: Standing | None = None,
    *,
    may_relax: bool,
) -> Standing:
    pool = merge(plan, outcomes)
    seen = list(pool.entries.values())
    constraints: Sequence[Constraint] = plan.constraints
    relaxations: list[Relaxation] = []
    if may_relax and any(each.looser for each in constraints):
        constraints, relaxations = relax(constraints, seen, _topic_test(plan, pool, seen))
    unchanged = earlier and constraints and earlier.constraints is constraints
    passed = set(earlier.entries) if earlier and unchanged else ()
    admitted, rejected = admit(seen, constraints, passed)
    current = current_by_key(filter(_KEY, seen), plan.request.as_of) | pool.current
    keys = dict.fromkeys(filter(current.__contains__, map(_KEY, admitted)))
    heirs = (current[key] for key in keys if current[key].id not in pool.entries)
    matches = Matches(plan, pool, admitted + admit(heirs, constraints)[0])
    fused = fuse(matches, leads)
    timed = apply_recency(matches, fused.logits, current)
    order = _ranked(matches, timed.logits)
    evidence = assess(matches, fused, order, relaxed=bool(relaxations))
    tenant = f"tenant {plan.request.tenant!r}"
    return Standing(
        matches=matches,
        fused=fused,
        current=current,
        timed=timed,
        order=order,
        scores=_scores(timed.logits, evidence.confidence),
        evidence=evidence,
        constraints=constraints,
        rejected=[
            *(Rejection(i, Reason.TENANT, tenant) for i in dict.fromkeys(pool.foreign)),
            *rejected,
        ],
        relaxations=relaxations,
        filters_ignored=bool(pool.foreign) or _asked_to_exclude(outcomes, rejected),
    )


def on_topic(matches: Matches) -> list[bool]:
    if matches.plan.reading.vague:
        return [True] * len(matches)
    fits = matches.share >= _ON_TOPIC_SHARE
    if matches.cosines is not None:
        fits |= matches.cosines >= _ON_TOPIC_COSINE
    return list(fits.tolist())


def _asked_to_exclude(outcomes: Sequence[Outcome], rejected: Sequence[Rejection]) -> bool:
    """Only a relaxation's passes may return what the constraints reject."""
    ids = {each.id for each in rejected}
    strict = (found for asked, _, found in outcomes if asked.purpose is not Purpose.RELAXATION)
    return bool(ids) and any(entry.id in ids for found in strict for entry in found.entries)


def _topic_test(plan: Plan, pool: Pool, entries: Sequence[Entry]) -> Callable[[Entry], bool]:
    matches = Matches(plan, pool, entries)
    verdicts = on_topic(matches)
    return lambda entry: verdicts[matches.row_of[entry.id]]


def _ranked(matches: Matches, logits: Values) -> list[int]:
    """Ties go to the later record, then to the one found first. Ids play no part."""
    order: list[int] = np.lexsort((-matches.seconds, -logits.round(5))).tolist()
    return order


def _scores(logits: Values, confidence: float) -> Values:
    """The best scores the response's confidence, so the best of a bad lot scores low."""
    rounded = logits.round(5)  # the last digits depend on the order of a sum
    return np.asarray(confidence * np.exp(SCORE_SPREAD * (rounded - rounded.max(initial=-np.inf))))
