"""Filters: a subset of MongoDB's query language, with MongoDB's meaning, as hashable values."""

import math
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo
from typing import Any

from planner.checks import brief, check_flag, check_unicode, refusal
from planner.errors import InputError
from planner.fields import PUBLIC, RECORD_FIELDS, TIME_NAMES, VISIBILITY, FieldType
from planner.times import Window, read_time

Scalar = str | int | float | bool | datetime | None
Where = Mapping[str, Any]

# The fields that a filter names directly. Metadata is reached by path, as `metadata.NAME`.
FIELDS = tuple(each.name for each in RECORD_FIELDS if each.type is not FieldType.OBJECT)
MAX_DEPTH = 16
# A filter within these three limits still fits in one MongoDB command.
MAX_CONDITIONS = 10_000
MAX_VALUES = 200_000
MAX_BYTES = 8_000_000
_MOST_BITS = 14_284  # of an integer: Python prints, and so stores as JSON, up to 4,300 digits

_LISTS = (list, tuple)
_TYPES: dict[type, type] = {bool: bool, int: float, float: float, str: str, datetime: datetime}
_ORDERINGS: dict[str, Callable[[Any, Any], bool]] = {
    "$gt": operator.gt,
    "$gte": operator.ge,
    "$lt": operator.lt,
    "$lte": operator.le,
}
_OPERATORS = {  # and how each is printed
    "$eq": "=",
    "$ne": "!=",
    "$in": "in",
    "$nin": "not in",
    "$gt": ">",
    "$gte": ">=",
    "$lt": "<",
    "$lte": "<=",
    "$exists": "exists:",
}


@dataclass(frozen=True, slots=True)
class Condition:
    """One test of one field. `operands` has one item, except for `$in` and `$nin`."""

    path: str
    operator: str
    operands: tuple[Scalar, ...]
    # True == 1 in Python but not in a filter, so each operand is compared with its type.
    _typed: frozenset[tuple[type, Scalar]] = field(init=False, repr=False)
    steps: tuple[str, ...] = field(init=False, repr=False, compare=False)  # of the path

    def __post_init__(self) -> None:
        typed = frozenset([(_type_of(operand), operand) for operand in self.operands])
        object.__setattr__(self, "_typed", typed)
        object.__setattr__(self, "steps", tuple(self.path.split(".")))

    def accepts(self, values: Sequence[object]) -> bool:
        """Test the values found at the path: none if it is absent, several if it holds a list."""
        if self.operator == "$exists":
            return bool(values) == self.operands[0]
        if compare := _ORDERINGS.get(self.operator):
            bound = self.operands[0]
            for value in values:
                if _type_of(value) is _type_of(bound) and compare(value, bound):
                    return True
            return False
        equal = any(
            isinstance(value, Scalar) and (_type_of(value), value) in self._typed
            for value in values or (None,)
        )
        return equal == (self.operator in ("$eq", "$in"))

    def to_dict(self) -> dict[str, Any]:
        many = self.operator in ("$in", "$nin")
        return {self.path: {self.operator: list(self.operands) if many else self.operands[0]}}

    def __str__(self) -> str:
        shown = (_brief(v) if isinstance(v, datetime) else repr(v) for v in self.operands)
        return f"{self.path} {_OPERATORS[self.operator]} {', '.join(shown)}"


@dataclass(frozen=True, slots=True)
class AnyOf:
    options: tuple["Filter", ...]

    def to_dict(self) -> dict[str, Any]:
        return {"$or": [option.to_dict() for option in self.options]}

    def __str__(self) -> str:
        return f"({' or '.join(map(str, self.options))})"


@dataclass(frozen=True, slots=True)
class Filter:
    """Clauses that must all hold. An empty filter is falsy and matches everything."""

    clauses: tuple[Condition | AnyOf, ...] = ()

    @classmethod
    def parse(cls, where: "Where | Filter | None", tz: tzinfo = UTC) -> "Filter":
        """Read a MongoDB-style query. Times without a zone are read in `tz`."""
        if isinstance(where, Filter):
            return where
        return (
            cls() if where is None else cls(tuple(_clauses(where, tz, MAX_DEPTH, _Size(), _path)))
        )

    def matches(self, record: object) -> bool:
        """Whether `record`, a mapping or an object with a record's attributes, passes.

        A missing field counts as absent, and a time without a zone is read as UTC.
        """
        return verdict(self, record, complete=True) is True

    def to_dict(self) -> dict[str, Any]:
        """The filter as a MongoDB query over the record's field names."""
        parts = [clause.to_dict() for clause in self.clauses]
        return {"$and": parts} if len(parts) > 1 else parts[0] if parts else {}

    def __and__(self, other: "Filter") -> "Filter":
        return Filter(self.clauses + other.clauses) if self.clauses else other

    def __bool__(self) -> bool:
        return bool(self.clauses)

    def __str__(self) -> str:
        return " and ".join(map(str, self.clauses))


def parse_filter(where: Where, check_path: Callable[[object], str]) -> Filter:
    """Like `Filter.parse`, for fields other than a record's. `check_path` refuses unknown ones."""
    return Filter(tuple(_clauses(where, UTC, MAX_DEPTH, _Size(), check_path)))


def having(path: str, operator: str, *operands: Scalar) -> Filter:
    return Filter((Condition(path, operator, operands),))


def within(window: Window) -> Filter:
    ends = (("$gte", window.since), ("$lt", window.until))
    return Filter(tuple(Condition("time", test, (end,)) for test, end in ends if end))


def verdict(where: Filter, record: object, *, complete: bool) -> bool | None:
    """Whether `record` passes, or None if that depends on a field that it may have omitted."""
    outcome: bool | None = True
    for clause in where.clauses:
        if isinstance(clause, AnyOf):
            options = [verdict(option, record, complete=complete) for option in clause.options]
            held = True if True in options else None if None in options else False
        else:
            name, *keys = clause.steps
            value = record.get(name) if isinstance(record, Mapping) else getattr(record, name, None)
            if value is None or value == ():
                held = clause.accepts(()) if complete else None
            else:
                if name in TIME_NAMES and not getattr(value, "tzinfo", None):
                    value = read_time(value, UTC)
                held = clause.accepts(values_at(value, keys))
        if held is False:
            return False
        outcome = outcome and held
    return outcome


def values_at(value: object, keys: Sequence[str]) -> list[object]:
    """The values at the path `keys`. As in MongoDB, the path continues into each item of a list."""
    while keys and type(value) is dict and keys[0] in value:  # by far the commonest case
        value, keys = value[keys[0]], keys[1:]
    items = value if isinstance(value, _LISTS) else (value,)
    if not keys:
        return list(items) or [()]  # an empty list exists, and equals no operand
    return [
        found
        for item in items
        if isinstance(item, Mapping) and keys[0] in item
        for found in values_at(item[keys[0]], keys[1:])
    ]


def _brief(moment: datetime) -> str:
    return moment.isoformat().replace("+00:00", "Z").removesuffix("T00:00:00Z")


def _type_of(value: object) -> type:
    if exact := _TYPES.get(type(value)):
        return exact
    return next((_TYPES[base] for base in _TYPES if isinstance(value, base)), object)


@dataclass(slots=True)
class _Size:
    """A running count of a filter's parts, so that an oversized filter is refused early."""

    conditions: int = 0
    values: int = 0
    text: int = 0

    def add(self, path: str, operands: Sequence[object]) -> None:
        self.conditions += 1
        self.values += len(operands)
        _at_most(self.conditions, MAX_CONDITIONS, "conditions")
        _at_most(self.values, MAX_VALUES, "values")
        for each in (path, *operands):
            if isinstance(each, str):
                self.text += len(each.encode(errors="replace"))
                _at_most(self.text, MAX_BYTES, "bytes of text")


def _at_most(count: int, limit: int, things: str) -> None:
    if count > limit:
        raise InputError(f"a filter may have at most {limit:,} {things}")


def _clauses(
    where: object, tz: tzinfo, depth: int, size: _Size, check_path: Callable[[object], str]
) -> Iterator[Condition | AnyOf]:
    if not isinstance(where, Mapping):
        raise refusal("a filter", "a mapping like {'actor': 'Bo'}", where)
    if depth == 0:
        raise InputError(f"a filter may nest at most {MAX_DEPTH} levels")
    for name, test in where.items():
        if name in ("$and", "$or"):
            if not isinstance(test, list | tuple) or not test or any(map(_is_empty, test)):
                raise refusal(name, "a list of filters, none of them empty", test)
            parts = tuple(
                Filter(tuple(_clauses(part, tz, depth - 1, size, check_path))) for part in test
            )
            if name == "$or":
                yield AnyOf(parts)
            else:
                yield from (clause for part in parts for clause in part.clauses)
        else:
            yield from _conditions(check_path(name), test, tz, size)


def _is_empty(part: object) -> bool:
    return isinstance(part, Mapping) and not part


def _path(name: object) -> str:
    if isinstance(name, str):
        root, *keys = name.split(".")
        if name in FIELDS or (root == "metadata" and keys and all(keys)):
            return check_unicode("a filter's field", name)
    raise InputError(
        f"cannot filter on {brief(name)}: use $and, $or, metadata.NAME or one of "
        + ", ".join(FIELDS)
    )


def _conditions(path: str, test: object, tz: tzinfo, size: _Size) -> Iterator[Condition]:
    tests = test if isinstance(test, Mapping) and test else {"$eq": test}
    for name, operand in tests.items():
        if name not in _OPERATORS:
            raise InputError(
                f"unknown operator {brief(name)} on {path}: use {' '.join(_OPERATORS)}"
            )
        size.add(path, operand if isinstance(operand, list | tuple) else (operand,))
        if path == VISIBILITY.name:
            yield _on_visibility(name, operand)
        elif name == "$exists":
            yield Condition(path, name, (check_flag(f"{path} $exists", operand),))
        elif name in ("$in", "$nin"):
            if not isinstance(operand, list | tuple):
                raise refusal(f"{path} {name}", "a list", operand)
            yield Condition(path, name, tuple(_operand(path, item, tz) for item in operand))
        elif name in _ORDERINGS and (operand is None or isinstance(operand, bool)):
            raise refusal(f"{path} {name}", "a number, text or time", operand)
        else:
            yield Condition(path, name, (_operand(path, operand, tz),))


def _on_visibility(test: str, operand: object) -> Condition:
    """A public record has "public" when it is read, and no value where it is stored."""
    if test not in ("$eq", "$ne", "$in", "$nin"):
        raise InputError(f"visibility cannot be tested with {test}: use $eq, $ne, $in or $nin")
    given = operand if test in ("$in", "$nin") else [operand]
    if not isinstance(given, list | tuple):
        raise refusal(f"visibility {test}", "a list", operand)
    values = {PUBLIC if each is None else VISIBILITY.check(each) for each in given}
    operands = (*sorted(values), *[None] * (PUBLIC in values))
    return Condition(VISIBILITY.name, "$in" if test in ("$eq", "$in") else "$nin", operands)


def _operand(path: str, value: object, tz: tzinfo) -> Scalar:
    if value is None:
        return None
    if path in TIME_NAMES:
        return read_time(value, tz)
    if isinstance(value, str):
        return check_unicode(f"the value for {path}", value)
    if path in FIELDS:
        raise refusal(f"the value for {path}", "text", value)
    if isinstance(value, int) and value.bit_length() <= _MOST_BITS:
        return value
    if isinstance(value, float) and math.isfinite(value):
        return value
    raise refusal(f"the value for {path}", "text, a finite number, a bool or None", value)
