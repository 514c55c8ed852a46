"""Reads records without a question: pages in order of time, a record's thread, a key's history.

Records are ordered by time, then by the order in which they were first stored. A cursor holds a
place in that order and names no record, so writes between two pages shift nothing.
"""

import operator
import struct
from base64 import urlsafe_b64decode, urlsafe_b64encode
from typing import Any, NamedTuple

from xxhash import xxh32_digest, xxh32_intdigest

from executors.drivers.steps import Steps, call
from executors.records import Record
from executors.stores.base import TimeOrder
from executors.stores.rows import Row
from planner.checks import check_count, check_flag, check_name, check_text, refusal
from planner.errors import InputError
from planner.filters import Filter, Where, having, within
from planner.request import MAX_K
from planner.times import TimeLike, Window, from_milliseconds, read_time
from retrieval.backend import TenantStore
from retrieval.backend.tenant_store import NotFoundError
from retrieval.history import RecordVersion, versions
from retrieval.periods import whole_day

DEFAULT_LIMIT = 20

_CURSOR = struct.Struct(">?qqI")  # whether the oldest come first, and a `_SortKey`
_CHECKSUM_BYTES = 3
_MOST_TIED = 8  # records with one time that processes stored in the same nanosecond


class _SortKey(NamedTuple):
    time: int
    position: int
    tiebreak: int  # a hash of the id, since two processes may give out one position

    @classmethod
    def of(cls, row: Row) -> "_SortKey":
        return cls(row.time, row.position, xxh32_intdigest(row.id.encode()))


class Listed(NamedTuple):
    record: Record
    superseded: bool
    cursor: str  # continues the list after this record


class Page(NamedTuple):
    items: list[Listed]
    next_cursor: str | None  # None on the last page

    def to_dict(self) -> dict[str, Any]:
        records = [x.record.to_dict() | {"superseded": x.superseded} for x in self.items]
        return {"records": records, "next_cursor": self.next_cursor}


class Surroundings(NamedTuple):
    """A record, and the nearest turns of its thread. Both lists are oldest first."""

    record: Record
    superseded: bool
    corrected: bool
    before: list[Record]
    after: list[Record]

    def to_dict(self) -> dict[str, Any]:
        return self.record.to_dict() | {
            "superseded": self.superseded,
            "corrected": self.corrected,
            "before": [each.to_dict() for each in self.before],
            "after": [each.to_dict() for each in self.after],
        }


def list_records(
    store: TenantStore,
    *,
    since: TimeLike | None = None,
    until: TimeLike | None = None,
    where: Where | None = None,
    oldest_first: bool = False,
    limit: int = DEFAULT_LIMIT,
    cursor: str | None = None,
) -> Steps[Page]:
    """One page of the matching records, by default the newest first."""
    tz, limit = store.backend.tz, check_count("limit", limit, MAX_K)
    ends = {"since": since, "until": whole_day(since, until, tz)}
    window = Window(**{n: read_time(end, tz, n) for n, end in ends.items() if end is not None})
    matching = within(window) & (yield from store.read_filter(where))
    check_flag("oldest_first", oldest_first)
    after = None if cursor is None else _read_cursor(cursor, oldest_first)
    rows = yield from _first(store, matching, oldest_first, after, limit + 1)
    superseded = yield from store.superseded(row.id for row in rows[:limit])
    listed = (
        Listed(row.record(), row.id in superseded, _cursor(_SortKey.of(row), oldest_first))
        for row in rows[:limit]
    )
    items = yield from call(list, listed)
    return Page(items, items[-1].cursor if len(rows) > limit else None)


def surroundings(store: TenantStore, id: str, turns: int) -> Steps[Surroundings]:
    """The record with this id, and up to `turns` records of its thread to each side."""
    if (row := (yield from store.row(check_name("id", id)))) is None:
        raise NotFoundError(f"there is no record with id {id!r}")
    before: list[Row] = []
    after: list[Row] = []
    if turns and check_count("around", turns, MAX_K) and row.thread:
        thread, place = having("thread", "$eq", row.thread), _SortKey.of(row)
        before = yield from _first(store, thread, False, place, turns)
        after = yield from _first(store, thread, True, place, turns)
    return Surroundings(
        record=row.record(),
        superseded=bool((yield from store.superseded([id]))),
        corrected=row.corrections is not None,
        before=[each.record() for each in reversed(before)],
        after=[each.record() for each in after],
    )


def versions_with_key(store: TenantStore, key: str) -> Steps[list[RecordVersion]]:
    """The histories of the records with this key, one scope after another."""
    rows = yield from store.select(having("key", "$eq", check_name("key", key)))
    if not rows:
        raise NotFoundError(f"there is no record with key {key!r}")
    found: list[RecordVersion] = []
    seen: set[str] = set()
    for row in sorted(rows, key=_SortKey.of):
        if row.id not in seen:
            found += (linked := (yield from versions(store, row.id)))
            seen.update(each.record.id for each in linked)
    return found


def _first(
    store: TenantStore, where: Filter, oldest_first: bool, after: _SortKey | None, count: int
) -> Steps[list[Row]]:
    """The first `count` matching rows that come after a place."""
    order = TimeOrder(oldest_first, (after.time, after.position) if after else None)
    rows = yield from store.select_by_time(where, order, count + 2 * _MOST_TIED)
    rows.sort(key=_SortKey.of, reverse=not oldest_first)
    is_after = operator.gt if oldest_first else operator.lt
    return [row for row in rows if after is None or is_after(_SortKey.of(row), after)][:count]


def _cursor(place: _SortKey, oldest_first: bool) -> str:
    packed = _CURSOR.pack(oldest_first, *place)
    return urlsafe_b64encode(packed + xxh32_digest(packed)[:_CHECKSUM_BYTES]).decode()


def _read_cursor(cursor: str, oldest_first: bool) -> _SortKey:
    text = check_text("cursor", cursor).strip()
    try:
        was_oldest_first, *parts = _CURSOR.unpack(urlsafe_b64decode(text)[:-_CHECKSUM_BYTES])
        place = _SortKey(*parts)
        from_milliseconds(place.time)  # raises if it is outside the calendar
        if text != _cursor(place, was_oldest_first):
            raise ValueError
    except (ValueError, OverflowError, struct.error):
        raise refusal("cursor", "exactly as an earlier page gave it", cursor) from None
    if was_oldest_first != oldest_first:
        first = "oldest" if was_oldest_first else "newest"
        raise InputError(f"the cursor is from a list with the {first} first: keep that order")
    return place
