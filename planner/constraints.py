"""The hard constraints of a request, each with the steps by which it may be loosened."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from enum import StrEnum

from planner.filters import AnyOf, Filter, having, within
from planner.question.reading import Reading
from planner.request import Request
from planner.times import Window, hull

_WIDENINGS = (timedelta(days=1), timedelta(days=7), timedelta(days=30))
_CLAUSES_APART = 16  # the rest are relaxed as one, since choosing among them takes quadratic time


class Reason(StrEnum):
    """Why a candidate was rejected."""

    TENANT = "tenant"
    WHERE = "where"
    TIME_RANGE = "time_range"  # since and until
    AS_OF = "as_of"
    NO_SOURCE = "no_source"  # exact_evidence
    TIME_PHRASE = "time_phrase"  # the question's own wording
    EXCLUDED_ACTOR = "excluded_actor"  # the question's "not from Bo"
    MIN_SCORE = "min_score"
    UNVERIFIABLE = "unverifiable"  # the candidate lacks a field that a constraint tests


@dataclass(frozen=True, slots=True)
class Constraint:
    reason: Reason
    filter: Filter
    label: str
    looser: "Constraint | None" = None  # the next step, or None if it may not be relaxed

    def steps(self) -> list["Constraint"]:
        """Every looser form, ending with the one that lets everything through."""
        return [self.looser, *self.looser.steps()] if self.looser else []


def combined(constraints: Iterable[Constraint]) -> Filter:
    return Filter(tuple([clause for each in constraints for clause in each.filter.clauses]))


def hard_constraints(request: Request, reading: Reading) -> tuple[Constraint, ...]:
    found = stated_constraints(request)
    if reading.excluded:
        others = having("actor", "$nin", *reading.excluded)
        found.append(_stated(Reason.EXCLUDED_ACTOR, others, request))
    if reading.dates_conversation:
        loosens = request.relax is not False
        found.append(_during(Reason.TIME_PHRASE, reading.windows, loosens=loosens))
    return tuple(found)


def stated_constraints(request: Request) -> list[Constraint]:
    """The constraints that come from the caller's options rather than from the question."""
    found = []
    if clauses := request.where.clauses:
        parts = [*((clause,) for clause in clauses[:_CLAUSES_APART]), clauses[_CLAUSES_APART:]]
        found += [_stated(Reason.WHERE, Filter(part), request) for part in parts if part]
    if request.as_of:
        found.append(_stated(Reason.AS_OF, having("time", "$lte", request.as_of), request))
    if request.exact_evidence:
        found.append(_stated(Reason.NO_SOURCE, having("source", "$exists", True), request))
    if request.since or request.until:
        span = Window(request.since, request.until)
        found.append(_during(Reason.TIME_RANGE, (span,), loosens=request.relax is True))
    return found


def _stated(reason: Reason, test: Filter, request: Request) -> Constraint:
    return Constraint(reason, test, str(test), _dropped(reason) if request.relax else None)


def _dropped(reason: Reason) -> Constraint:
    return Constraint(reason, Filter(), "anything")


def _during(reason: Reason, windows: tuple[Window, ...], *, loosens: bool) -> Constraint:
    looser = None
    if loosens:
        looser = _dropped(reason)
        for margin in reversed(_WIDENINGS):
            wider = hull(windows).widened(margin, margin)
            looser = Constraint(reason, within(wider), f"time {wider}", looser)
    options = tuple(map(within, windows))
    test = options[0] if len(options) == 1 else Filter((AnyOf(options),))
    return Constraint(reason, test, f"time {' or '.join(map(str, windows))}", looser)
