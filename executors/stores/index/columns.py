"""Turns a filter into a mask over an index's slots."""

import json
from collections.abc import Hashable, Sequence
from datetime import datetime
from itertools import islice

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

from executors.stores.index.growing import Growing
from executors.stores.rows import Row, from_milliseconds, to_milliseconds
from planner.filters import AnyOf, Condition, Filter, values_at

Mask = NDArray[np.bool_]

_COLUMNS_KEPT = 16
_CONDITIONS_KEPT = 64
_TIME_TESTS = {"$gt": np.greater, "$gte": np.greater_equal, "$lt": np.less, "$lte": np.less_equal}


class Columns:
    """Built for a field when it is first filtered on, and extended as rows are added."""

    def __init__(self, rows: Sequence[Row | None], times: Growing) -> None:
        self._rows = rows
        self._times = times
        self._columns: LRUCache[str, _Column] = LRUCache(_COLUMNS_KEPT)

    def mask(self, where: Filter) -> Mask:
        mask = np.ones(len(self._rows), bool)
        for clause in where.clauses:
            if isinstance(clause, AnyOf):
                mask &= np.logical_or.reduce([self.mask(option) for option in clause.options])
            else:
                mask &= self._condition_mask(clause)
        return mask

    def _condition_mask(self, condition: Condition) -> Mask:
        test = _TIME_TESTS.get(condition.operator)
        if test and isinstance(bound := condition.operands[0], datetime):
            return np.asarray(test(self._times.values, to_milliseconds(bound)))
        if condition.path not in self._columns:
            self._columns[condition.path] = _Column(condition.path)
        return self._columns[condition.path].mask(condition, self._rows)


class _Column:
    """Each distinct value gets a code, so a condition is tested once a value and not once a row."""

    def __init__(self, path: str) -> None:
        self._field, *self._keys = path.split(".")
        self._codes = Growing(np.int32)
        self._code_of: dict[Hashable, int] = {}
        self._verdicts: LRUCache[Condition, Growing] = LRUCache(_CONDITIONS_KEPT)

    def mask(self, condition: Condition, rows: Sequence[Row | None]) -> Mask:
        code_of = self._code_of
        stored = map(self._stored, rows[len(self._codes) :])
        self._codes.extend([code_of.setdefault(value, len(code_of)) for value in stored])
        if (verdicts := self._verdicts.get(condition)) is None:
            verdicts = self._verdicts[condition] = Growing(bool)
        if len(verdicts) < len(code_of):
            untested = islice(code_of, len(verdicts), None)
            verdicts.extend([condition.accepts(self._values(value)) for value in untested])
        return np.asarray(verdicts.values[self._codes.values])

    def _stored(self, row: Row | None) -> Hashable:
        if row is None:
            return None
        if self._keys:
            return json.dumps(values_at(json.loads(row.metadata), self._keys))
        value: Hashable = getattr(row, self._field)
        return value

    def _values(self, stored: Hashable) -> list[object]:
        if stored is None:
            return []
        if self._keys:
            return list(json.loads(str(stored)))
        return [from_milliseconds(stored) if isinstance(stored, int) else stored]
