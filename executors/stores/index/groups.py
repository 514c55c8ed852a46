"""The rows that share a thread, a key or a title, kept in order of time."""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import islice, pairwise

import numpy as np

from executors.arrays import Integers, Mask
from executors.stores.table.labels import Labels
from executors.stores.table.records import RecordTable

_GROUP_BYTES = 200
_SCANNED_UP_TO = 200  # members; in a smaller group, a scan is quicker than a binary search


class Groups:
    """For each name in `labels`, the rows that have it, oldest first."""

    def __init__(self, table: RecordTable, labels: Labels) -> None:
        self._table, self._labels = table, labels
        self._members: dict[int, array[int]] = {}  # by code

    @property
    def size(self) -> int:
        return len(self._members) * _GROUP_BYTES

    def members(self, code: int) -> Sequence[int]:
        return self._members[code]

    def around(self, row: int, reach: int, visible: Mask | None = None) -> Sequence[int]:
        """The row and `reach` visible rows to each side of it, if it is in a group."""
        if not (members := self._members.get(self._labels.codes.values.item(row))):
            return ()
        at = self._position(members, row)
        if visible is None:
            return members[max(at - reach, 0) : at + reach + 1]
        if not visible.item(row):
            return ()
        before = _visible_among(members, range(at - 1, -1, -1), reach, visible)
        return before[::-1] + _visible_among(members, range(at, len(members)), reach + 1, visible)

    def latest(self, code: int, until: int | None, visible: Mask | None = None) -> int | None:
        """The group's last visible row whose time is at most `until`."""
        members, time_of = self._members[code], self._table.times.values.item
        end = len(members) if until is None else bisect_right(members, until, key=time_of)
        if visible is None:
            return members[end - 1] if end else None
        return next(iter(_visible_among(members, range(end - 1, -1, -1), 1, visible)), None)

    def add(self, rows: Integers) -> None:
        if not self._labels:
            return
        rows = rows[self._table.time_order(rows, within=self._labels.codes.values[rows])]
        codes, members = self._labels.codes.values[rows], _compact(rows)
        starts = np.flatnonzero(np.diff(codes, prepend=0))  # which skips code 0, of no group
        spans = pairwise([*starts.tolist(), len(rows)])
        for code, (start, end) in zip(codes[starts].tolist(), spans, strict=True):
            self._join(code, members[start:end])

    def remove(self, row: int) -> None:
        if members := self._members.get(code := self._labels.codes.values.item(row)):
            del members[self._position(members, row)]
            if not members:
                del self._members[code]

    def _join(self, code: int, new: "array[int]") -> None:
        members, sort_key = self._members.setdefault(code, array("i")), self._table.sort_key
        if not members or sort_key(members[-1]) <= sort_key(new[0]):
            members += new
        elif len(new) == 1:
            members.insert(bisect_right(members, sort_key(new[0]), key=sort_key), new[0])
        else:
            merged = np.array(members + new)
            self._members[code] = _compact(merged[self._table.time_order(merged)])

    def _position(self, members: "array[int]", row: int) -> int:
        if len(members) < _SCANNED_UP_TO:
            return members.index(row)
        sort_key = self._table.sort_key
        return members.index(row, bisect_left(members, sort_key(row), key=sort_key))


def _visible_among(members: Sequence[int], places: range, most: int, visible: Mask) -> list[int]:
    return list(islice(filter(visible.item, map(members.__getitem__, places)), most))


def _compact(rows: Integers) -> "array[int]":
    return array("i", rows.astype(np.intc).tobytes())
