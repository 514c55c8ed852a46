"""Puts what is current ahead of what it replaced. Time is compared among candidates only."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

import numpy as np

from executors.found import Entry
from executors.stages.fusion import EDGE
from executors.stages.matching import Matches, Values
from planner.question.classify import Order
from planner.question.dating import hull
from planner.settings import Signal
from planner.text.analysis import Trait

_DEMOTION = 2.0
_RESTATEMENT_GAP = 0.5  # how far behind the best a later restatement may be
_UPDATE_GAP = 5.0  # and one that says that something changed
_CLOSE_IN_MEANING = 0.1


class Timed(NamedTuple):
    logits: Values
    superseded: frozenset[int]
    reasons: dict[int, str]


def current_by_key(entries: Iterable[Entry], as_of: datetime | None) -> dict[str, Entry]:
    """For a callback, which does not say: the latest record seen with each key."""
    dated = (e for e in entries if e.key and e.time and not (as_of and e.time > as_of))
    return {entry.key: entry for entry in sorted(dated, key=lambda e: e.place) if entry.key}


def apply_recency(
    matches: Matches, logits: Values, current: dict[str, Entry], *, updates: bool = True
) -> Timed:
    """`updates` also guesses at which records replace others without sharing a key."""
    plan, logits = matches.plan, logits.copy()
    reasons: dict[int, str] = {}
    successors = {
        row: successor
        for row, entry in enumerate(matches.entries if current else ())
        if entry.key and (successor := current.get(entry.key)) and entry.place < successor.place
    }
    if len(matches) and plan.settings.uses(Signal.RECENCY):
        reading = plan.reading
        if reading.order is not Order.OLDEST:
            _promote_successors(matches, logits, successors, reasons)
        if reading.order:
            _order_by_time(matches, logits, reading.order, reasons)
        elif updates and reading.asks_present:
            _promote_update(matches, logits, set(successors), reasons)
    return Timed(logits, frozenset(successors), reasons)


def _promote_successors(
    matches: Matches, logits: Values, successors: dict[int, Entry], reasons: dict[int, str]
) -> None:
    windows = matches.plan.reading.windows
    until = hull(windows).until if windows else None
    for row, successor in successors.items():
        if until and successor.time and successor.time >= until:
            continue  # at the time asked about, it still held
        if (heir := matches.row_of.get(successor.id)) is not None:
            logits[heir] = max(logits[heir], logits[row])
            reasons[heir] = f"current for key {successor.key!r}"
        logits[row] -= _DEMOTION


def _order_by_time(matches: Matches, logits: Values, order: Order, reasons: dict[int, str]) -> None:
    """The records that fit the question equally well trade places, to stand in order of time."""
    best = int(logits.argmax())
    peers = np.isfinite(matches.seconds) & np.isfinite(logits)
    if matches.in_scope[best]:
        peers &= matches.in_scope
    if not matches.plan.reading.vague:
        if matches.subject_share[best] > 0:
            peers &= matches.subject_share >= 0.9 * matches.subject_share[best]
        elif matches.cosines is not None:
            peers &= matches.cosines >= matches.cosines[best] - _CLOSE_IN_MEANING
    rows = np.flatnonzero(peers).tolist()
    rows.sort(key=lambda row: matches.entries[row].place, reverse=order is Order.NEWEST)
    if rows:
        logits[rows] = np.sort(logits[rows])[::-1] + np.linspace(EDGE, 0, len(rows))
        reasons[rows[0]] = f"the {order} match"


def _promote_update(
    matches: Matches, logits: Values, superseded: set[int], reasons: dict[int, str]
) -> None:
    """With no key to go by: a later record on the very same subject is taken as an update."""
    best = int(logits.argmax())
    then = matches.entries[best].time
    if then is None or matches.share[best] < 0.5:
        return
    # One shared word does not make a subject: "my office plant moved" is not about the office.
    changes = matches.has(Trait.TELLS_CHANGE) & (np.count_nonzero(matches.held[best]) > 1)
    close = logits >= logits[best] - np.where(changes, _UPDATE_GAP, _RESTATEMENT_GAP)
    telling = ~matches.has(Trait.ENDS_ASKING)
    rivals = (matches.held >= matches.held[best]).all(axis=1) & close & telling
    later = [
        row
        for row in np.flatnonzero(rivals).tolist()
        if (time := matches.entries[row].time) and time > then and row not in superseded
    ]
    if later:
        newest = max(later, key=lambda row: matches.entries[row].place)
        logits[newest] = logits[best] + EDGE
        reasons[newest] = "a later word on the same subject"
