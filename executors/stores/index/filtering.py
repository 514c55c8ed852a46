"""Turns a filter into a mask over a table's rows."""

import json
import operator
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from functools import reduce
from itertools import islice
from typing import Any

import numpy as np

from executors.arrays import Integers, Mask
from executors.stores.index.field_index import FieldIndex
from executors.stores.rows import Row
from executors.stores.table.records import RecordTable, unpacked
from planner.fields import LIST_NAMES
from planner.filters import AnyOf, Condition, Filter, values_at
from planner.times import to_milliseconds

_MASKS_KEPT = 16
_MOST_FIELDS = 1000  # beyond this, the indexes of fields that no record has are dropped
_BATCH = 2000  # records decoded at a time
_MOST_INSERTED = 500  # new ids; with more, sorting all of them is quicker
_ORDERINGS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


class FilterIndex:
    """Indexes a field when it is first filtered on, and catches up when it is next."""

    def __init__(self, table: RecordTable) -> None:
        self.size = 0  # an estimate, in bytes
        self._table = table
        self._fields: dict[str, FieldIndex] = {}
        self._masks: dict[Condition | AnyOf, Mask] = {}  # every round repeats the same clauses
        self._by_id: Integers = np.zeros(0, np.int32)

    def mask(self, where: Filter, among: Mask | None = None) -> Mask:
        """The rows that hold a matching record. The caller must not change it."""
        mask, is_indexed = self._table.alive.values if among is None else among, False
        for clause in where.clauses:
            if (matching := self._masks.get(clause)) is None:
                if not is_indexed:
                    self._index_fields(where)
                    is_indexed = True
                if len(self._masks) >= _MASKS_KEPT:
                    del self._masks[next(iter(self._masks))]
                matching = self._masks[clause] = self._clause_mask(clause)
            mask = mask & matching
        return mask

    def note_change(self, removed: Mapping[int, Row]) -> None:
        """Call after each write to the table, with what was in the rows that it emptied."""
        self._masks.clear()
        for path, index in self._fields.items() if removed else ():
            records = [record for row, record in removed.items() if row < index.row_count]
            index.release(next(_values([path], records)))

    def _clause_mask(self, clause: Condition | AnyOf) -> Mask:
        if isinstance(clause, AnyOf):
            alive = self._table.alive.values
            options = (map(self._clause_mask, each.clauses) for each in clause.options)
            return reduce(operator.or_, (reduce(operator.and_, each, alive) for each in options))
        test, operands = clause.operator, clause.operands
        if self._needs_index(clause):
            stored = [to_milliseconds(x) if isinstance(x, datetime) else x for x in operands]
            return self._fields[clause.path].mask(test, stored)
        if clause.path == "id":
            return self._with_id(test, operands)
        if isinstance(bound := next(iter(operands), None), datetime):
            return np.asarray(_ORDERINGS[test](self._table.times.values, to_milliseconds(bound)))
        labels = self._table.labels[clause.path]
        return labels.among(labels.codes.values, operands)

    def _with_id(self, test: str, operands: Sequence[Any]) -> Mask:
        """From the table's own ids, since an index of them would be as large again."""
        row_of, mask = self._table.row_of, np.zeros(len(self._table), bool)
        if test in _ORDERINGS:
            rows = self._rows_by_id()
            bisect = bisect_left if test in ("$gte", "$lt") else bisect_right
            cut = bisect(rows, operands[0], key=self._id_of)
            mask[rows[cut:] if test in ("$gt", "$gte") else rows[:cut]] = True
        else:
            mask[[row_of[id] for id in operands if id in row_of]] = True
        return mask

    def _rows_by_id(self) -> Integers:
        """The rows in the order of their ids, caught up with the writes since the last call."""
        row_of, rows = self._table.row_of, self._by_id[self._table.alive.values[self._by_id]]
        if (added := len(row_of) - len(rows)) > _MOST_INSERTED:
            rows = np.fromiter(map(row_of.__getitem__, sorted(row_of)), np.int32)
        elif added:
            ids = sorted(islice(reversed(row_of), added))
            places = [bisect_left(rows, id, key=self._id_of) for id in ids]
            rows = np.insert(rows, places, [row_of[id] for id in ids])
        self._by_id = rows
        return rows

    def _id_of(self, row: int) -> str:
        return unpacked(self._table.stored[row]).id

    def _needs_index(self, condition: Condition) -> bool:
        """False where one of the table's own columns can answer."""
        if condition.path == "time":
            return condition.operator not in _ORDERINGS
        if condition.path == "key" and self._table.has_key_scopes:
            return True
        if condition.path == "id":
            is_range = condition.operator in _ORDERINGS and isinstance(condition.operands[0], str)
            return not is_range and condition.operator not in ("$eq", "$in")
        return condition.path not in self._table.labels or condition.operator not in ("$eq", "$in")

    def _index_fields(self, where: Filter) -> None:
        """Bring the filter's fields up to date together, so that each record is decoded once."""
        paths = {each.path for each in _conditions(where) if self._needs_index(each)}
        if len(self._fields) > _MOST_FIELDS:
            self._fields = {p: index for p, index in self._fields.items() if index or p in paths}
        self._fields |= {path: FieldIndex() for path in paths - self._fields.keys()}
        try:
            while behind := [p for p in paths if self._fields[p].row_count < len(self._table)]:
                self._index_batch(behind)
        except BaseException:  # such as Ctrl-C, which may leave an index half extended
            self._fields.clear()
            raise
        self.size = _MASKS_KEPT * len(self._table) + sum(x.size for x in self._fields.values())

    def _index_batch(self, paths: Sequence[str]) -> None:
        starts = {path: self._fields[path].row_count for path in paths}
        start = min(starts.values())
        end = min({start + _BATCH, *starts.values()} - {start})  # where the next index joins in
        records = [unpacked(each) if each else None for each in self._table.stored[start:end]]
        furthest_behind = [path for path in paths if starts[path] == start]
        for path, values in zip(furthest_behind, _values(furthest_behind, records), strict=True):
            self._fields[path].extend(values)


def _conditions(where: Filter) -> Iterator[Condition]:
    for clause in where.clauses:
        if isinstance(clause, AnyOf):
            for option in clause.options:
                yield from _conditions(option)
        else:
            yield clause


def _values(paths: Sequence[str], records: Sequence[Row | None]) -> Iterator[list[list[Any]]]:
    """For each path, the values that each record has there."""
    metadata: list[dict[str, Any]] = []
    for path in paths:
        field, *keys = path.split(".")
        if keys:
            metadata = metadata or [json.loads(each.metadata) if each else {} for each in records]
            yield [values_at(each, keys) if keys[0] in each else [] for each in metadata]
        elif field in LIST_NAMES:
            yield [list(each.listed(field)) if each else [] for each in records]
        else:
            values = (getattr(each, field, None) for each in records)
            yield [[] if value is None else [value] for value in values]
