"""Checks the pooled rows against the hard constraints, and loosens those that leave nothing."""

from collections.abc import Iterable, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from executors.arrays import Mask
from executors.candidates import Candidates
from executors.pool import Pool
from executors.response import Rejection, Relaxation
from planner.constraints import Constraint, Reason, combined

_ON_TOPIC_SHARE = 0.5
_ON_TOPIC_COSINE = 0.4


class Admission(NamedTuple):
    """The candidates that meet the constraints, and what became of the other rows."""

    candidates: Candidates
    constraints: Sequence[Constraint]  # as loosened
    relaxations: Sequence[Relaxation]
    rejected: dict[int, Rejection]  # by row
    current: dict[int, int]  # for each superseded row, the row that is current instead


def admit(pool: Pool, *, may_relax: bool) -> Admission:
    rows = pool.distinct(pool.rows)
    constraints: Sequence[Constraint] = pool.plan.constraints
    relaxations: list[Relaxation] = []
    rejected = _rejections(pool, rows, constraints)
    if rejected and may_relax and any(each.looser for each in constraints):
        constraints, relaxations = _relaxed(pool, rows)
        rejected = _rejections(pool, rows, constraints)
    if rejected:
        rows = [row for row in rows if row not in rejected]
    if current := pool.current():  # a record that replaces a candidate becomes one too
        successors = dict.fromkeys(current[row] for row in rows if row in current)
        unseen = (row for row in successors if row not in pool.rows)
        rows = pool.distinct(rows + _meeting(pool, unseen, constraints))
    return Admission(Candidates(pool, rows), constraints, relaxations, rejected, current)


def objection(pool: Pool, row: int, constraints: Iterable[Constraint]) -> Rejection | None:
    """The first of the constraints that the row breaks."""
    for constraint in constraints:
        if not (passes := pool.verdict(constraint.filter, row)):
            reason = Reason.UNVERIFIABLE if passes is None else constraint.reason
            return Rejection(pool.record(row).id, reason, constraint.label)
    return None


def on_topic(candidates: Candidates) -> Mask:
    if candidates.reading.vague:
        return np.ones(len(candidates), bool)
    fits = candidates.share >= _ON_TOPIC_SHARE
    return fits if candidates.cosines is None else fits | (candidates.cosines >= _ON_TOPIC_COSINE)


def _meeting(pool: Pool, rows: Iterable[int], constraints: Sequence[Constraint]) -> list[int]:
    return [row for row in rows if not objection(pool, row, constraints)]


def _rejections(
    pool: Pool, rows: Sequence[int], constraints: Sequence[Constraint]
) -> dict[int, Rejection]:
    if not constraints:
        return {}
    clauses = combined(constraints).clauses
    checked = {  # by the index, as it ran a pass with these very clauses
        row
        for each in pool.passes
        if each.filtered and each.asked.filter.clauses[: len(clauses)] == clauses
        for row in each.rows
    }
    objections = ((row, objection(pool, row, constraints)) for row in rows if row not in checked)
    return {row: rejection for row, rejection in objections if rejection}


def _relaxed(pool: Pool, rows: list[int]) -> tuple[Sequence[Constraint], list[Relaxation]]:
    """Loosen as little as will let a candidate through, or nothing if no loosening would.

    The caller's constraints give way only if nothing at all meets them. The question's own
    wording also gives way to reach a candidate that is on its topic.
    """
    constraints = pool.plan.constraints
    stated = [each for each in constraints if each.reason is not Reason.TIME_PHRASE]
    worded = [each for each in constraints if each.reason is Reason.TIME_PHRASE]
    stated, steps = _loosened(pool, rows, stated)
    allowed = _meeting(pool, rows, stated)
    relevant = _meeting(pool, compress(rows, on_topic(Candidates(pool, rows))), stated)
    worded, more_steps = _loosened(pool, relevant or allowed, worded)
    if not _meeting(pool, allowed, worded):
        return constraints, []
    return [*stated, *worded], [*steps, *more_steps]


def _loosened(
    pool: Pool, rows: Iterable[int], constraints: Sequence[Constraint]
) -> tuple[list[Constraint], list[Relaxation]]:
    """Loosen the constraint that turns most rows away, a step at a time, until a row passes."""
    current, steps = list(constraints), []
    reachable = _meeting(pool, rows, [each for each in constraints if not each.looser])
    while reachable and not _meeting(pool, reachable, current):
        passing = [len(_meeting(pool, reachable, [each])) for each in current]
        at = passing.index(min(passing))
        strictest, looser = current[at], current[at].looser
        assert looser  # what is reachable meets every constraint that cannot give way
        steps.append(Relaxation(strictest.reason, strictest.label, looser.label))
        current[at] = looser
    return current, steps
