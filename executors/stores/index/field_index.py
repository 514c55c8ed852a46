"""The values of one field, indexed so that a condition never has to test them one by one."""

from array import array
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from itertools import chain, count
from typing import Any

import numpy as np

from executors.arrays import Integers, Mask, is_in
from executors.stores.table.growing import Growing

_FIXED_BYTES = 1000
_VALUE_BYTES = 300
_INSERTED_UP_TO = 100  # new values; for more, sorting afresh is quicker
_SORTED_AS = {str: str, int: float, float: float}  # only values of one sort can be compared


class FieldIndex:
    """A row and a code for each value. A row has several if it holds a list, or may have none."""

    def __init__(self) -> None:
        self.row_count = 0
        self._rows = Growing(np.int32)
        self._codes = Growing(np.intp)
        self._one_each = True  # if so, `_codes` has exactly one code for each row
        self._code_count = 0
        self._code_of: dict[Hashable, int] = {}
        self._uses: Counter[Hashable] = Counter()
        # For ranges, and made when first needed: the distinct values in order, and their codes.
        self._sorted: dict[type | None, tuple[list[Any], array[int]]] = {}

    def __bool__(self) -> bool:
        return bool(self._code_of)

    @property
    def size(self) -> int:
        return _FIXED_BYTES + self._rows.size + self._codes.size + len(self._uses) * _VALUE_BYTES

    def mask(self, operator: str, operands: Sequence[Any]) -> Mask:
        """The rows that pass, by the rules of `Condition.accepts`."""
        if operator == "$exists":
            return np.asarray(self._present() == operands[0])
        if operator in ("$gt", "$gte", "$lt", "$lte"):
            return self._holding(self._codes_in_range(operator, operands[0]))
        keys = map(_key, operands)
        equal = self._holding([self._code_of[key] for key in keys if key in self._code_of])
        if None in operands:
            equal = equal | ~self._present()
        return equal if operator in ("$eq", "$in") else ~equal

    def extend(self, values_by_row: Sequence[Sequence[object]]) -> None:
        sizes = np.array(list(map(len, values_by_row)))
        keys = list(map(_key, chain.from_iterable(values_by_row)))
        new = [key for key in dict.fromkeys(keys) if key not in self._code_of]
        self._code_of.update(zip(new, count(self._code_count)))
        self._code_count += len(new)
        self._uses.update(keys)
        self._codes.extend(list(map(self._code_of.__getitem__, keys)))
        self._rows.extend(np.arange(self.row_count, self.row_count + len(sizes)).repeat(sizes))
        self._one_each &= bool((sizes == 1).all())
        self.row_count += len(sizes)
        if len(new) > _INSERTED_UP_TO:
            self._sorted.clear()
        for key in new if self._sorted else ():
            if in_order := self._sorted.get(_SORTED_AS.get(type(key))):
                values, codes = in_order
                values.insert(at := bisect_left(values, key), key)
                codes.insert(at, self._code_of[key])

    def release(self, values_by_row: Iterable[Sequence[object]]) -> None:
        """Forget the values that only these rows, now removed, had."""
        keys = Counter(map(_key, chain.from_iterable(values_by_row)))
        self._uses.subtract(keys)
        unused = [key for key in keys if not self._uses[key]]
        if len(unused) > _INSERTED_UP_TO:
            self._sorted.clear()
        for key in unused:
            del self._uses[key], self._code_of[key]
            if in_order := self._sorted.get(_SORTED_AS.get(type(key))):
                values, codes = in_order
                del values[at := bisect_left(values, key)], codes[at]

    def _codes_in_range(self, operator: str, bound: str | float) -> Integers:
        sort = str if isinstance(bound, str) else float
        if sort not in self._sorted:
            keys: list[Any] = [key for key in self._code_of if _SORTED_AS.get(type(key)) is sort]
            keys.sort()
            self._sorted[sort] = keys, array("q", map(self._code_of.__getitem__, keys))
        values, codes = self._sorted[sort]
        at = (bisect_right if operator in ("$gt", "$lte") else bisect_left)(values, bound)
        return np.frombuffer(codes[at:] if operator in ("$gt", "$gte") else codes[:at], np.int64)

    def _holding(self, codes: Sequence[int] | Integers) -> Mask:
        matching = is_in(self._codes.values, codes, self._code_count)
        return matching if self._one_each else self._marked(self._rows.values.compress(matching))

    def _present(self) -> Mask:
        return self._marked(self._rows.values)

    def _marked(self, rows: Integers) -> Mask:
        mask = np.zeros(self.row_count, bool)
        mask[rows] = True
        return mask


def _key(value: object) -> Any:
    """In Python True equals 1, and in a filter it does not. No operand equals a list or a dict."""
    if isinstance(value, bool):
        return (value,)
    return value if isinstance(value, str | int | float | None) else ()
