"""Merges what the passes found into one pool of candidates."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from executors.found import Entry, Outcome, TermStatistics
from executors.vectors import Vectors
from planner.catalog import PassKind
from planner.plans import Plan, Purpose

_RANK_CONSTANT = 10  # a result without scores falls to half its worth at about this rank


@dataclass(slots=True)
class Pool:
    entries: dict[str, Entry] = field(default_factory=dict)
    foreign: list[str] = field(default_factory=list)  # ids offered from another tenant
    statistics: TermStatistics | None = None
    query_vector: Vectors | None = None
    current: dict[str, Entry] = field(default_factory=dict)
    # From passes whose scoring cannot be repeated here: a worth from 0 to 1, or a cosine, by id.
    reported: dict[str, float] = field(default_factory=dict)
    cosines: dict[str, float] = field(default_factory=dict)
    runs: list[Outcome] = field(default_factory=list)  # the neighbour passes


def merge(plan: Plan, outcomes: Sequence[Outcome]) -> Pool:
    pool = Pool()
    tenant = plan.request.tenant
    frequencies: dict[str, int] = {}
    main_queries = {each.query for each in plan.passes if each.purpose is Purpose.MAIN}
    for outcome in outcomes:
        asked, _, found = outcome
        for entry in found.entries:
            if entry.tenant is not None and entry.tenant != tenant:
                pool.foreign.append(entry.id)
            elif entry.id not in pool.entries:
                pool.entries[entry.id] = entry
        pool.current.update(found.current)
        if found.statistics:
            frequencies.update(found.statistics.frequencies)
            pool.statistics = found.statistics._replace(frequencies=frequencies)
        if asked.kind is PassKind.NEIGHBOURS:
            pool.runs.append(outcome)
        elif found.query_vector is not None:
            if asked.query in main_queries:
                pool.query_vector = found.query_vector
        elif not found.statistics and asked.query in main_queries:
            _note_scores(pool, outcome, tenant)
    return pool


def _note_scores(pool: Pool, outcome: Outcome, tenant: str) -> None:
    entries, scores = outcome.found.entries, outcome.found.scores
    if not entries:
        return
    if scores is None:
        worths: Iterable[float] = (
            _RANK_CONSTANT / (_RANK_CONSTANT + r) for r in range(len(entries))
        )
        noted = pool.reported
    elif outcome.asked.kind is PassKind.VECTOR and _could_be_cosines(scores):
        worths, noted = scores, pool.cosines
    else:
        floor, top = min(0, *scores), max(scores)
        worths, noted = ((score - floor) / (top - floor or 1) for score in scores), pool.reported
    for entry, worth in zip(entries, worths, strict=True):
        if entry.tenant in (None, tenant):
            noted[entry.id] = max(worth, noted.get(entry.id, worth))


def _could_be_cosines(scores: Sequence[float]) -> bool:
    """Whole numbers are counts, and equal scores have not measured any similarity."""
    low, high = min(scores), max(scores)
    varied = (low < high or len(scores) == 1) and not all(map(float.is_integer, scores))
    return varied and low >= -1.001 and high <= 1.001
