"""Checks candidates against the hard constraints, and loosens those that leave nothing."""

from collections.abc import Callable, Container, Iterable, Sequence

from executors.found import Entry
from executors.response import Rejection, Relaxation
from planner.constraints import Constraint, Reason
from planner.filters import verdict


def objection(entry: Entry, constraints: Iterable[Constraint]) -> Rejection | None:
    for constraint in constraints:
        held = verdict(constraint.filter, entry, complete=entry.complete)
        if not held:
            reason = Reason.UNVERIFIABLE if held is None else constraint.reason
            return Rejection(entry.id, reason, constraint.label)
    return None


def admit(
    entries: Iterable[Entry], constraints: Sequence[Constraint], passed: Container[Entry] = ()
) -> tuple[list[Entry], list[Rejection]]:
    """`passed` are known to meet the constraints."""
    if not constraints:
        return list(entries), []
    admitted, rejected = [], []
    for entry in entries:
        if entry not in passed and (rejection := objection(entry, constraints)):
            rejected.append(rejection)
        else:
            admitted.append(entry)
    return admitted, rejected


def relax(
    constraints: Sequence[Constraint],
    entries: Sequence[Entry],
    on_topic: Callable[[Entry], bool],
) -> tuple[Sequence[Constraint], list[Relaxation]]:
    """Loosen as little as will let a candidate through, or nothing if no loosening would.

    The caller's constraints give way only if nothing at all meets them. The question's own
    wording also gives way to reach a candidate that is on its topic.
    """
    stated = [each for each in constraints if each.reason is not Reason.TIME_PHRASE]
    worded = [each for each in constraints if each.reason is Reason.TIME_PHRASE]
    stated, steps = _loosened(stated, entries)
    allowed = admit(entries, stated)[0]
    relevant = [entry for entry in allowed if on_topic(entry)]
    worded, more_steps = _loosened(worded, relevant or allowed)
    if not admit(allowed, worded)[0]:
        return constraints, []
    return [*stated, *worded], [*steps, *more_steps]


def _loosened(
    constraints: Sequence[Constraint], entries: Sequence[Entry]
) -> tuple[list[Constraint], list[Relaxation]]:
    current, steps = list(constraints), []
    reachable = admit(entries, [each for each in constraints if not each.looser])[0]
    while reachable and not admit(reachable, current)[0]:
        turned_away = [len(admit(reachable, [each])[1]) for each in current]
        at = turned_away.index(max(turned_away))
        strictest, looser = current[at], current[at].looser
        assert looser  # what is reachable meets every constraint that cannot give way
        steps.append(Relaxation(strictest.reason, strictest.label, looser.label))
        current[at] = looser
    return current, steps
