"""Which record is current in place of which.

A record gives way to the latest one that `replaces` it, or else to the latest one with its key.
That one may have given way in turn, and the record at the end of the chain is the current one.
Nothing is stored on a superseded record, so it is current again once its successors are gone.
"""

from collections.abc import Callable, Hashable, Mapping
from datetime import datetime
from typing import TypeVar

from executors.stores.rows import NO_TIME, Row
from planner.times import to_milliseconds

T = TypeVar("T", bound=Hashable)


def current_for(records: Mapping[T, Row], as_of: datetime | None) -> dict[T, T]:
    """For each superseded record, the current one. `records` must include their successors."""
    order = {name: (record.time, record.position) for name, record in records.items()}
    with_key: dict[str, T] = {}
    replacing: dict[str, T] = {}
    for name in sorted(records, key=order.__getitem__):
        record = records[name]
        if as_of is None or NO_TIME < record.time <= to_milliseconds(as_of):
            replacing |= dict.fromkeys(record.listed("replaces"), name)
            if key := record.scoped_key():
                with_key[key] = name
    following: dict[T, T] = {}
    for name, record in records.items():
        if record.id in replacing:
            following[name] = replacing[record.id]
        elif (key := record.scoped_key()) in with_key and order[name] < order[with_key[key]]:
            following[name] = with_key[key]
    # A record that replaces the latest one of its own key closes a circle, and wins it.
    ends = _chain_ends(following, lambda name: (records[name].id not in replacing, *order[name]))
    return {name: end for name, end in ends.items() if name != end}


def _chain_ends(following: Mapping[T, T], rank: Callable[[T], tuple[int, ...]]) -> dict[T, T]:
    """Where each chain ends. One that runs into a circle ends at its member of highest `rank`."""
    ends: dict[T, T] = {}
    for name in following:
        path: dict[T, int] = {}
        while name in following and name not in ends and name not in path:
            path[name] = len(path)
            name = following[name]
        end = max(list(path)[path[name] :], key=rank) if name in path else ends.get(name, name)
        ends |= dict.fromkeys(path, end)
    return ends
