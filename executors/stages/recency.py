"""Puts what is current ahead of what it replaced. Time is compared among candidates only."""

from typing import NamedTuple

from executors.arrays import Floats
from executors.candidates import Candidates
from executors.stages.ordering import order_by_time, raise_beside_event
from executors.stages.updates import Update, apply_update
from planner.question.classify import Order
from planner.times import hull, to_milliseconds
from planner.weights import Signal

_DEMOTION = 2.0


class Recency(NamedTuple):
    logits: Floats
    successors: dict[int, int]  # for the place of each superseded candidate, the current row
    reasons: dict[int, str]  # for the candidates that were moved up
    update: Update = Update()


def apply_recency(
    candidates: Candidates, logits: Floats, current: dict[int, int], *, guess_updates: bool = True
) -> Recency:
    """`current` is by superseded row. `guess_updates` also looks for updates without a key."""
    result = Recency(logits.copy(), _successors(candidates, current) if current else {}, {})
    if candidates and candidates.plan.settings.uses(Signal.RECENCY):
        reading = candidates.reading
        if result.successors and reading.order is not Order.OLDEST:
            _promote_successors(candidates, result)
        if reading.order:
            result.reasons.update(order_by_time(candidates, result.logits, reading.order))
        elif reading.beside:
            result.reasons.update(raise_beside_event(candidates, result.logits))
        elif guess_updates:
            update = apply_update(candidates, result.logits, result.successors)
            return result._replace(reasons={**update.reasons, **result.reasons}, update=update)
    return result


def _successors(candidates: Candidates, current: dict[int, int]) -> dict[int, int]:
    return {at: current[row] for at, row in enumerate(candidates.row_list) if row in current}


def _promote_successors(candidates: Candidates, result: Recency) -> None:
    """The current record gets the score of the one that it superseded, which moves down."""
    logits, windows = result.logits, candidates.reading.windows
    until = hull(windows).until if windows else None
    for at, row in result.successors.items():
        if until and candidates.table.times.values[row] >= to_milliseconds(until):
            continue  # at the time asked about, the old record still held
        if (successor := candidates.at_row.get(row)) is not None:
            logits[successor] = max(logits[successor], logits[at])
            new = candidates.record(successor)
            result.reasons[successor] = (
                f"current for key {new.key!r}" if new.key else "replaces another match"
            )
        logits[at] -= _DEMOTION
