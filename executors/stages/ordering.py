"""Answers the questions that time decides: "the latest", "the first", and "just before I moved"."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from executors.arrays import Floats, Integers, Mask, highest_value
from executors.candidates import Candidates
from executors.stages.hops import NewPass
from executors.stages.scoring import EDGE
from executors.stores.table.records import NO_TIME
from planner.catalog import PassKind
from planner.filters import Filter, having
from planner.plans import Pass, Purpose
from planner.question.classify import Order
from planner.question.events import Beside
from planner.question.expansion import LIGHT_VERBS, MEASURES
from planner.question.voice import Voice
from planner.text.analysis import Trait
from planner.times import from_milliseconds
from planner.weights import Signal

_CLOSE_IN_MEANING = 0.1
_NEARLY_THE_BEST = 0.9
_LEAST_OF_EVENT = 0.5  # the share of an event's words that its record must have
_BESIDE = 3  # records that are moved up beside an event
_FURTHER = 5  # times the limit


def order_by_time(candidates: Candidates, logits: Floats, order: Order) -> dict[int, str]:
    """The records that fit the question equally well trade scores, to stand in order of time.

    Changes `logits`, and returns the reason for the candidate that it put first.
    """
    if not len(places := in_order(candidates, _peers(candidates, logits), order)):
        return {}
    ranked = np.sort(logits[places])[::-1]
    ranked[0] = logits.max()  # with no topic, the best need not be a peer
    logits[places] = ranked + np.linspace(EDGE, 0, len(places))
    return {int(places[0]): f"the {order} match"}


def raise_beside_event(candidates: Candidates, logits: Floats) -> dict[int, str]:
    """Move up the records nearest to the event, on the side that was asked about."""
    beside, row = candidates.reading.beside, candidates.pool.event
    if not beside or row is None or not (nearest := beside_event(candidates)[:_BESIDE]):
        return {}
    event = candidates.at_row[row]
    # The event stays among the first, since it is what shows the others to be the answer.
    places = [nearest[0], event, *nearest[1:]] if beside.closely else [event, *nearest]
    logits[places] = logits.max() + EDGE * np.arange(len(places), 0, -1)
    return dict.fromkeys(nearest, f"came {beside} {candidates.record(event).id}")


def beside_event(candidates: Candidates) -> list[int]:
    """The places of the records on the side that was asked about, the nearest first."""
    beside, row = candidates.reading.beside, candidates.pool.event
    if not beside or row is None or (event := candidates.at_row.get(row)) is None:
        return []
    chosen = candidates.times > NO_TIME
    if beside.actors:
        chosen &= candidates.labelled("actor", beside.actors)
    chosen[event] = True
    places = in_order(candidates, chosen, Order.NEWEST if beside.before else Order.OLDEST).tolist()
    return list(places[places.index(event) + 1 :])


def awaits_order(candidates: Candidates) -> bool:
    """Whether time may decide for a record that no pass has looked for yet."""
    reading = candidates.reading
    if reading.beside:
        return candidates.pool.event is None
    return reading.order is not None and any(_cut_short(candidates))


def find_event(candidates: Candidates, logits: Floats) -> int | None:
    """The row of the record that tells of the question's event, if there is one to look beside."""
    beside, known = candidates.reading.beside, candidates.pool.event
    if not beside or known is not None or not candidates:
        return known
    shares = np.where(candidates.times > NO_TIME, candidates.subject_share(), 0)
    fits = shares >= max(_NEARLY_THE_BEST * shares.max(), _LEAST_OF_EVENT)
    if not fits.any() or _pass_kind(beside) not in candidates.plan.catalog.passes:
        return None
    return candidates.row_list[np.where(fits, logits, -np.inf).argmax()]


def passes_beside_event(candidates: Candidates, row: int, new_pass: NewPass) -> Iterator[Pass]:
    beside, depth = candidates.reading.beside, candidates.plan.settings.pass_depth
    assert beside
    side = _from(candidates, row, backwards=beside.before)
    if beside.actors:
        side &= having("actor", "$in", *beside.actors)
    nearest = new_pass(kind=_pass_kind(beside), purpose=Purpose.ORDER, query="", limit=depth)
    yield replace(nearest, filter=nearest.filter & side)


def passes_further_in_time(candidates: Candidates, logits: Floats) -> Iterator[Pass]:
    """A text pass keeps its best matches, among which the newest or the oldest need not be."""
    if (order := candidates.reading.order) and (full := list(_cut_short(candidates))):
        for at in in_order(candidates, _peers(candidates, logits), order)[:1].tolist():
            side = _from(candidates, candidates.row_list[at], backwards=order is Order.OLDEST)
            for each in full:
                limit, where = each.limit * _FURTHER, each.filter & side
                yield replace(each, purpose=Purpose.ORDER, limit=limit, filter=where)


def in_order(candidates: Candidates, chosen: Mask, order: Order) -> Integers:
    """The places of the chosen candidates. Of two at the same time, the first found goes first."""
    step = -1 if order is Order.NEWEST else 1
    places = chosen.nonzero()[0][::step]
    return places[candidates.table.time_order(candidates.rows[places])[::step]]


def needed_share(candidates: Candidates) -> Floats:
    """`subject_share`, for which a number stands in for a word such as "reading"."""
    terms = candidates.reading.terms
    if MEASURES.isdisjoint(terms) or MEASURES.union(LIGHT_VERBS).issuperset(terms):
        return candidates.subject_share()
    figures = np.outer([term in MEASURES for term in terms], candidates.has(Trait.TELLS_NUMBER))
    weights = candidates.importance * [term not in LIGHT_VERBS for term in terms]
    held = np.maximum(candidates.held, figures * (candidates.share > 0))
    return np.asarray(weights @ held / weights.sum())


def _peers(candidates: Candidates, logits: Floats) -> Mask:
    """The candidates that fit the question as well as the best."""
    reading, best = candidates.reading, logits.argmax()
    peers = (candidates.times > NO_TIME) & np.isfinite(logits)
    if not (reading.vague or reading.lists_kinds):
        if candidates.in_scope[best]:
            peers &= candidates.in_scope
        if reading.speakers:  # an assistant's later reply is not the user's latest word
            theirs = candidates.labelled("actor", (*reading.speakers, None))
            theirs &= ~candidates.of_other_viewer
            peers &= theirs if theirs[best] else True
        if (shares := needed_share(candidates))[best] > 0:
            peers &= shares >= _NEARLY_THE_BEST * shares[best]
        elif candidates.cosines is not None:
            peers &= candidates.cosines >= candidates.cosines[best] - _CLOSE_IN_MEANING
        if reading.order is Order.OLDEST:  # "my first car was a Fiat" holds whenever it is said
            says_so = (candidates.find([("first", term) for term in reading.terms]) >= 0).any(
                axis=0
            )
            return peers & says_so if (peers & says_so).any() else peers
        return peers
    # With no topic, the words of a record play no part: only its kind, its time and who said it.
    speakers = reading.actors or (reading.speakers if reading.voice is not Voice.BOTH else ())
    for wanted in (
        candidates.labelled("kind", reading.kinds),
        candidates.in_scope,
        candidates.during(reading.windows),
        candidates.labelled("actor", speakers),
    ):
        if (peers & wanted).any():
            peers &= wanted
    return peers


def _cut_short(candidates: Candidates) -> Iterator[Pass]:
    """The first round's text passes that reached their limit while the matches went on."""
    reading, passes = candidates.reading, candidates.pool.passes
    if reading.vague or reading.lists_kinds or Signal.RECENCY in candidates.plan.settings.off:
        return
    least = _NEARLY_THE_BEST * highest_value(candidates.share)
    for asked, _, rows, returned, _ in passes if passes and passes[-1].round == 1 else ():
        if asked.kind is PassKind.TEXT and rows and returned == asked.limit:
            last = candidates.at_row.get(rows[-1])
            if last is not None and candidates.share[last] >= least > 0:
                yield asked


def _pass_kind(beside: Beside) -> PassKind:
    return PassKind.NEWEST if beside.before else PassKind.OLDEST


def _from(candidates: Candidates, row: int, *, backwards: bool) -> Filter:
    time = from_milliseconds(candidates.table.times.values.item(row))
    return having("time", "$lte" if backwards else "$gte", time)
