"""Turns a filter into a mask over an index's slots."""

import json
from collections.abc import Hashable, Sequence
from datetime import datetime
from itertools import count

import numpy as np
from cachetools import LRUCache

from executors.stores.index.growing import Growing
from executors.stores.index.selection import Mask
from executors.stores.index.table import Table
from planner.filters import AnyOf, Condition, Filter, values_at
from planner.times import from_milliseconds, to_milliseconds

_COLUMNS_KEPT = 8
_CONDITIONS_KEPT = 16  # for each column
_FIXED_BYTES = 3000
_VALUE_BYTES = 300
_TIME_TESTS = {"$gt": np.greater, "$gte": np.greater_equal, "$lt": np.less, "$lte": np.less_equal}


class Columns:
    """Built for a field when it is first filtered on, and extended as rows are added."""

    def __init__(self, table: Table) -> None:
        self.size = 0  # an estimate, in bytes
        self._table = table
        self._columns: LRUCache[str, _Column] = LRUCache(_COLUMNS_KEPT)

    def mask(self, where: Filter) -> Mask:
        """The slots that hold a matching record. It must not be changed."""
        mask = self._table.alive.values
        for clause in where.clauses:
            if isinstance(clause, AnyOf):
                mask = mask & np.logical_or.reduce([self.mask(each) for each in clause.options])
            else:
                mask = mask & self._condition_mask(clause)
        return mask

    def forget(self, slots: list[int]) -> None:
        """Let go of the values that only these slots, now empty, had."""
        for column in self._columns.values() if slots else ():
            column.forget(slots)

    def _condition_mask(self, condition: Condition) -> Mask:
        test = _TIME_TESTS.get(condition.operator)
        if test and isinstance(bound := condition.operands[0], datetime):
            return np.asarray(test(self._table.times.values, to_milliseconds(bound)))
        if (column := self._columns.get(condition.path)) is None:
            column = self._columns[condition.path] = _Column(condition.path, self._table)
        try:
            mask = column.mask(condition)
        except BaseException:  # such as Ctrl-C, which may leave it half extended
            del self._columns[condition.path]
            raise
        self.size = sum(each.size for each in self._columns.values())
        return mask


class _Column:
    """Each distinct value gets a code, so a condition is tested once a value and not once a row."""

    def __init__(self, path: str, table: Table) -> None:
        self._field, *self._keys = path.split(".")
        self._table = table
        self._codes = Growing(np.int32)
        self._code_of: dict[Hashable, int] = {}
        self._stored: list[Hashable] = []  # for each code
        self._values: list[Sequence[object]] = []  # and that, as conditions take it
        # For each condition, its verdict on each code and on each slot.
        self._verdicts: LRUCache[Condition, tuple[Growing, Growing]] = LRUCache(_CONDITIONS_KEPT)

    @property
    def size(self) -> int:
        masks = len(self._verdicts) * (len(self._codes) + len(self._code_of))
        return _FIXED_BYTES + self._codes.size + masks + len(self._code_of) * _VALUE_BYTES

    def mask(self, condition: Condition) -> Mask:
        if (known := self._verdicts.get(condition)) is None:
            known = self._verdicts[condition] = (Growing(bool), Growing(bool))
        by_code, by_slot = known
        if len(by_slot) < len(self._table):
            self._extend()
            if untested := self._values[len(by_code) :]:
                by_code.extend(list(map(condition.accepts, untested)))
            by_slot.extend(by_code.values.take(self._codes.values[len(by_slot) :]))
        return by_slot.values

    def forget(self, slots: list[int]) -> None:
        codes = self._codes.values
        held = codes[self._table.alive.values[: len(codes)]]
        lost = codes[[slot for slot in slots if slot < len(codes)]]
        in_use = np.bincount(held, minlength=len(self._stored))
        for code in set(lost[in_use[lost] == 0].tolist()):
            if (stored := self._stored[code]) is not None:
                del self._code_of[stored]
                self._stored[code], self._values[code] = None, ()

    def _extend(self) -> None:
        found = self._table.values(self._field, len(self._codes))
        stored = list(map(self._under_keys, found) if self._keys else found)
        new = [value for value in dict.fromkeys(stored) if value not in self._code_of]
        self._code_of.update(zip(new, count(len(self._stored))))
        self._stored += new
        self._values += map(self._read, new)
        self._codes.extend(np.fromiter(map(self._code_of.__getitem__, stored), np.int32))

    def _under_keys(self, metadata: str | None) -> str | None:
        return metadata and json.dumps(values_at(json.loads(metadata), self._keys))

    def _read(self, stored: Hashable) -> list[object]:
        if stored is None:
            return []
        if self._keys:
            return list(json.loads(str(stored)))
        return [from_milliseconds(stored) if isinstance(stored, int) else stored]
