"""Keeps records that repeat each other from crowding out other evidence.

A *copy* has the very text of a better candidate, and adds only its time. A *variant* differs in its
numbers, dates or speaker, as the lines of a log do.
"""

import re
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from executors.arrays import Integers, Mask
from executors.candidates import Candidates
from executors.pool import PassRows
from executors.records import RecordFields
from executors.stages.signals.aggregation import counted
from executors.stores.rows import Row
from executors.text_cache import cached_by_text
from planner.classes import QuestionClass
from planner.filters import having
from planner.plans import Pass, Plan, Purpose
from planner.weights import Signal

_CHECKED = 2  # times k: repeats score alike, so any that matter show among this many candidates
_NEAR_IN_MEANING = 0.4  # of the way from the candidates' lowest cosine to their highest
_DEEPER = 5  # times the limit, for a server or a callback
_DEEPEST = 2000
_LONGEST_VARIANT = 1000  # characters; longer records repeat only as copies
_WORD = re.compile(r"\w+")
_DAY_OR_MONTH = re.compile(
    "(?:mon|tues|wednes|thurs|fri|satur|sun)day|january|february|march|april|may|june|july|august"
    "|september|october|november|december"
)


def copy_key(record: Row | RecordFields) -> Hashable:
    """Equal for records that say the same, whenever and wherever they said it."""
    speaker = record.actor, record.owner
    return record.text, speaker, record.title, record.kind, record.key, record.key_scope


def eligible_ranks(candidates: Candidates, order: Integers) -> Sequence[int]:
    """The ranks that may become hits. Surplus repeats get only the room that evidence leaves."""
    k = candidates.plan.request.k
    if not _is_on(candidates.plan) or not _repeats(candidates, order[: _CHECKED * k]):
        return range(len(order))
    surplus = np.zeros(len(order), bool)
    surplus[list(_surplus(candidates, order))] = True
    related = _related(candidates)[order]
    if not candidates.reading.is_a(QuestionClass.AGGREGATION):
        related[:k] = True
    if np.count_nonzero(related & ~surplus) >= k:
        return np.flatnonzero(~surplus).tolist()
    return sorted(np.lexsort((surplus, ~related))[:k].tolist())


def copied(candidates: Candidates, order: Integers, ranks: Sequence[int]) -> frozenset[str]:
    """The ids of the hits that have a copy, among the hits or just below them."""
    near = order[: max(ranks, default=0) + 1 + len(ranks)]
    alike = (candidates.record(near[rank]) for rank in _lookalikes(candidates, near))
    keys = {key for key, count in Counter(map(copy_key, alike)).items() if count > 1}
    hits = map(candidates.record, order[list(ranks)].tolist()) if keys else ()
    return frozenset(hit.id for hit in hits if copy_key(hit) in keys)


def is_crowded(candidates: Candidates, order: Integers) -> bool:
    """Whether repeats are so many that they may have kept other evidence out of the passes."""
    checked = order[: max(_CHECKED * candidates.plan.request.k, candidates.plan.settings.anchors)]
    if not _is_on(candidates.plan) or 2 * len(_lookalikes(candidates, checked)) <= len(checked):
        return False
    return 2 * len(_repeats(candidates, checked)) >= len(checked)


def passes_beyond_repeats(candidates: Candidates, order: Integers) -> Iterator[Pass]:
    """Repeat each pass that was filled mostly by repeats, deep enough to get past them."""
    if not is_crowded(candidates, order):
        return
    pool, repeats = candidates.pool, order[list(_repeats(candidates, order))]
    repeated_rows = set(candidates.rows[repeats].tolist())
    for done in pool.passes:
        is_full = done.round == pool.passes[-1].round and done.returned == done.asked.limit
        if is_full and 2 * len(repeated_rows.intersection(done.rows)) >= done.returned:
            yield replace(_deeper(candidates, done, repeats), purpose=Purpose.CORRECTION)


def _deeper(candidates: Candidates, done: PassRows, repeats: Integers) -> Pass:
    asked, statistics = done.asked, candidates.pool.statistics
    if not done.filtered:
        return replace(asked, limit=asked.limit * _DEEPER)
    # The repeats cannot outnumber the records that hold a term which they all hold.
    most = len(candidates.table)
    if holders := statistics and statistics.frequencies:
        shared = map(np.all, candidates.counts(list(holders))[:, repeats])
        most = min([most, *compress(holders.values(), shared)])
    texts = Counter(candidates.pool.record(row).text for row in done.rows)
    text, count = texts.most_common(1)[0]
    if most > _DEEPEST and 2 * count >= done.returned:  # a last resort: it has all texts indexed
        asked = replace(asked, filter=asked.filter & having("text", "$ne", text))
    return replace(asked, limit=asked.limit + min(most, _DEEPEST))


def _is_on(plan: Plan) -> bool:
    """An aggregation has no diversity by default, but it too should show each different match."""
    by_default = plan.request.diversity is None and plan.settings.uses(Signal.DIVERSITY)
    return by_default or plan.diversity > 0


def _surplus(candidates: Candidates, order: Integers) -> Iterator[int]:
    """The ranks of the copies, and of the variants beyond half of the hits."""
    room = candidates.plan.request.k // 2
    times_matter = candidates.reading.is_a(QuestionClass.TEMPORAL)
    for rank, is_copy in _repeats(candidates, order).items():
        if room and (times_matter or not is_copy):
            room -= 1
        else:
            yield rank


def _repeats(candidates: Candidates, order: Integers) -> dict[int, bool]:
    """For the rank of each candidate that repeats a better one, whether it is a copy."""
    repeats = {}
    originals: set[Hashable] = set()
    patterns: set[Hashable] = set()
    for rank, shape in _lookalikes(candidates, order).items():
        record = candidates.record(order[rank])
        if (key := copy_key(record)) in originals:
            repeats[rank] = True
            continue
        if (pattern := (shape, record.title, record.key, _wording(record.text))) in patterns:
            repeats[rank] = False
        originals.add(key)
        patterns.add(pattern)
    return repeats


def _lookalikes(candidates: Candidates, order: Integers) -> dict[int, float]:
    """By rank, the shapes that occur more than once. Only these records can be repeats.

    A shape is one number for a record's length and its share of the question's words.
    """
    shapes = (candidates.lengths[order] * 1e7 + np.rint(candidates.share[order] * 1e6)).tolist()
    counts = Counter(shapes)
    return {rank: shape for rank, shape in enumerate(shapes) if counts[shape] > 1}


@cached_by_text
def _wording(text: str) -> str:
    """The text without its case, punctuation, numbers, codes and dates."""
    if len(text) > _LONGEST_VARIANT:
        return text
    words = " ".join(filter(str.isalpha, _WORD.findall(text.casefold())))
    return _DAY_OR_MONTH.sub("", words) or text


def _related(candidates: Candidates) -> Mask:
    """Whether a candidate has enough to do with the question to take the place of a repeat."""
    if candidates.reading.is_a(QuestionClass.AGGREGATION):
        return counted(candidates)
    if candidates.reading.vague:
        return candidates.in_scope
    related: Mask = candidates.share > 0
    if (cosines := candidates.cosines) is not None:
        related |= cosines >= cosines.min() + _NEAR_IN_MEANING * np.ptp(cosines)
    return related
