"""Folds the hits that are copies of each other into one, with the times of all their copies."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from executors.drivers.steps import Steps
from executors.response import Hit, Response
from executors.stages.repeats import copy_key
from executors.stores.rows import Row
from planner.constraints import combined
from planner.filters import having
from planner.times import Window, from_milliseconds
from retrieval.backend import TenantStore
from retrieval.searching.search import Search

Times = dict[Hashable, dict[str, datetime]]  # for each group of copies, their times by id


class Folded(NamedTuple):
    hits: Sequence[Hit]
    times: Mapping[str, Sequence[datetime]]  # for the id of each hit that stands for several


def fold(
    store: TenantStore, search: Search, response: Response, hits: Sequence[Hit]
) -> Steps[Folded]:
    """The best of each group stands for it. The store is asked for the rest, which may be many."""
    copied = {hit.id: hit for hit in hits if hit.id in response._copied and not hit.relaxed}
    if not copied:
        return Folded(hits, {})
    plan = yield from search.planned()
    windows, texts = plan.reading.windows, sorted({hit.text for hit in copied.values()})
    where = combined(plan.constraints) & having("text", "$in", *texts)
    groups: Times = {}

    def note(rows: Iterable[Row]) -> None:
        for row in rows:
            time = from_milliseconds(row.time)
            groups.setdefault(_group(row, time, windows), {})[row.id] = time

    def read() -> Steps[Times]:
        yield from store.scan(note, where)
        return groups

    stored = yield from store.cached("copies", (search.view.version, where, windows), read())
    kept, times, seen = [], {}, set()
    for hit in hits:
        if hit.id in copied and hit.time:
            if (group := _group(hit, hit.time, windows)) in seen:
                continue
            seen.add(group)
            if len(copies := stored.get(group, {})) > 1:
                times[hit.id] = sorted(copies.values())
        kept.append(hit)
    return Folded(kept, times)


def _group(record: Row | Hit, time: datetime, windows: Sequence[Window]) -> Hashable:
    """Copies from the time asked about are counted apart from the others."""
    return copy_key(record), *(time in window for window in windows)
