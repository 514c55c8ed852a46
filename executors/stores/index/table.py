"""An index's rows, and the groups in which they stand in order of time."""

import marshal
import sys
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import Any

import numpy as np

from executors.stores.index.growing import Growing
from executors.stores.rows import Row

ROW_BYTES = 400  # beyond its text: its other fields, and its places in the look-up tables

_GROUP_BYTES = 200
_NO_VECTORS = (b"",)
_GROUPED_BY = ("thread", "key", "title_key")

RowColumns = dict[str, tuple[Any, ...]]


def columns_of(rows: Sequence[Row]) -> RowColumns:
    """Whole columns can be worked on without a loop in Python."""
    return dict(zip(Row._fields, zip(*rows, strict=True), strict=True))


class Table:
    """A record gets a new slot with each write, and removal leaves its slot empty."""

    def __init__(self) -> None:
        self.slots: dict[str, int] = {}
        self.alive = Growing(bool)
        self.times = Growing(np.int64)
        self.positions = Growing(np.int64)
        self.actors: Counter[str] = Counter()
        self.kinds: Counter[str] = Counter()
        self.groups: dict[str, dict[str, list[int]]] = {field: {} for field in _GROUPED_BY}
        # Packed, a row takes less than half the memory of a tuple of objects.
        self._packed: list[bytes] = []
        self._packed_bytes = 0
        self._actor_of: list[str | None] = []  # most searches filter on it

    def __len__(self) -> int:
        """Slots, the empty ones too."""
        return len(self._packed)

    @property
    def size(self) -> int:
        groups = sum(map(len, self.groups.values()))
        return self._packed_bytes + len(self) * ROW_BYTES * 2 // 3 + groups * _GROUP_BYTES

    def row(self, slot: int) -> Row:
        """Without its vectors."""
        return Row._make(marshal.loads(self._packed[slot]) + _NO_VECTORS)

    def values(self, field: str, start: int = 0) -> Iterator[Any]:
        """One field of each slot from `start` on. For an empty slot it may be None."""
        if field == "actor":
            return iter(self._actor_of[start:])
        at = Row._fields.index(field)
        return (marshal.loads(packed)[at] if packed else None for packed in self._packed[start:])

    def add(self, rows: Sequence[Row], columns: RowColumns) -> None:
        slots = list(range(len(self), len(self) + len(rows)))
        packed = list(map(marshal.dumps, map(itemgetter(slice(-1)), rows)))
        self._packed += packed
        self._packed_bytes += sum(map(len, packed))
        self.slots.update(zip(columns["id"], slots, strict=True))
        self.alive.extend(np.ones(len(rows), bool))
        self.times.extend(columns["time"])
        self.positions.extend(columns["position"])
        shared = {actor: actor and sys.intern(actor) for actor in set(columns["actor"])}
        self._actor_of += map(shared.__getitem__, columns["actor"])
        self.actors.update(filter(None, columns["actor"]))
        self.kinds.update(columns["kind"])
        order = np.lexsort(
            (self.positions.values[slots[0] :], self.times.values[slots[0] :])
        ).tolist()
        for field, groups in self.groups.items():
            names, joining = columns[field], defaultdict(list)
            for at in order if any(names) else ():
                joining[names[at]].append(slots[at])
            joining.pop(None, None)
            for name, members in joining.items():
                self._join(groups.setdefault(name, []), members)

    def remove(self, id: str) -> tuple[int, Row]:
        slot = self.slots.pop(id)
        row = self.row(slot)
        for field, groups in self.groups.items():
            if (name := getattr(row, field)) is not None:
                del groups[name][self.rank(groups[name], slot)]
                if not groups[name]:
                    del groups[name]
        for counts, name in ((self.actors, row.actor), (self.kinds, row.kind)):
            if name is not None:
                counts[name] -= 1
                if not counts[name]:
                    del counts[name]
        self.alive.values[slot] = False
        self._actor_of[slot] = None
        self._packed_bytes -= len(self._packed[slot])
        self._packed[slot] = b""
        return slot, row

    def rank(self, group: list[int], slot: int) -> int:
        """Where a member stands in its group."""
        return (
            group.index(slot)
            if len(group) < 200
            else bisect_left(group, self._place(slot), key=self._place)
        )

    def latest(self, group: list[int], until: int | None) -> int | None:
        """The last member whose time is at most `until`."""
        end = (
            len(group) if until is None else bisect_right(group, until, key=self.times.values.item)
        )
        return group[end - 1] if end else None

    def _join(self, group: list[int], members: list[int]) -> None:
        if not group or self._place(group[-1]) < self._place(members[0]):
            group += members
        elif len(members) == 1:
            group.insert(bisect_left(group, self._place(members[0]), key=self._place), members[0])
        else:
            merged = np.array(group + members)
            keys = (merged, self.positions.values[merged], self.times.values[merged])
            group[:] = merged[np.lexsort(keys)].tolist()

    def _place(self, slot: int) -> tuple[int, int, int]:
        return self.times.values.item(slot), self.positions.values.item(slot), slot
