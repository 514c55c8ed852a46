"""Works out one type for all the JSON values of a column, so that Parquet can hold them.

Objects become structs, or maps if their keys are too many. Whole numbers among fractions become
floats, and any other mixture becomes text. Fitting a value to a shape can thus lose something, as
can a struct, which does not tell a null from a missing key. `restored` puts that back.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any, TypeAlias

from retrieval.tables.hashing import json_dumps_canonical

MOST_KEYS = 64  # of a struct
MOST_LEAVES = 256  # of a struct: each is a column in the file, and takes room in every row
MOST_LEVELS = 8  # what lies deeper is JSON text
ENTRY_KEYS = ("key", "value")  # Polars 1 rewrites a map as a list of structs with these


@dataclass(frozen=True, slots=True)
class ListShape:
    item: "Shape"


@dataclass(frozen=True, slots=True)
class MapShape:
    item: "Shape"


@dataclass(frozen=True, slots=True)
class StructShape:
    fields: tuple[tuple[str, "Shape"], ...]  # sorted by key


# None is the shape of values that have all been null.
Shape: TypeAlias = type[bool | int | float | str] | ListShape | MapShape | StructShape | None


def widened(shape: Shape, values: Iterable[object]) -> Shape:
    """The narrowest shape that includes `shape` and fits the values."""
    return _union([shape, *(_shape_of(value, MOST_LEVELS) for value in values)])


def _shape_of(value: Any, levels: int) -> Shape:
    if not isinstance(value, dict | list):
        return None if value is None else type(value)
    if not levels:
        return str
    if isinstance(value, list):
        return _list(_union(_shape_of(each, levels - 1) for each in value))
    return _object({key: _shape_of(each, levels - 1) for key, each in value.items()})


def _union(shapes: Iterable[Shape]) -> Shape:
    return reduce(_merged, dict.fromkeys(shapes), None)


def _merged(one: Shape, other: Shape) -> Shape:
    if one is None or other is None or one == other:
        return one or other
    match one, other:
        case ListShape(), ListShape():
            return _list(_merged(one.item, other.item))
        case StructShape(), StructShape():
            ones, others = dict(one.fields), dict(other.fields)
            return _object({key: _merged(ones.get(key), others.get(key)) for key in ones | others})
        case MapShape() | StructShape(), MapShape() | StructShape():
            return MapShape(_union([*_members(one), *_members(other)]))
    return float if {one, other} == {int, float} else str


def _list(item: Shape) -> Shape:
    is_entry = isinstance(item, StructShape) and tuple(dict(item.fields)) == ENTRY_KEYS
    return ListShape(MapShape(_union(_members(item))) if is_entry else item)


def _object(fields: Mapping[str, Shape]) -> Shape:
    # To DuckDB, "Price" and "price" are one name.
    names = {key.lower() for key in fields if key and "\0" not in key}
    if len(names) == len(fields) <= MOST_KEYS and sum(map(_leaves, fields.values())) <= MOST_LEAVES:
        return StructShape(tuple(sorted(fields.items())))
    return MapShape(_union(fields.values()))


def _members(shape: Shape) -> list[Shape]:
    if isinstance(shape, StructShape):
        return [member for _, member in shape.fields]
    return [shape.item] if isinstance(shape, ListShape | MapShape) else []


def _leaves(shape: Shape) -> int:
    return sum(map(_leaves, _members(shape))) or 1


class Fitting:
    """Converts a value to a shape that was widened for it, and notes if that loses anything."""

    is_exact = True

    def fitted(self, value: Any, shape: Shape) -> Any:
        if value is None or type(value) is shape:
            return value
        match shape:
            case ListShape(item):
                return [self.fitted(each, item) for each in value]
            case MapShape(item):
                return [(key, self.fitted(each, item)) for key, each in value.items()]
            case StructShape(()):  # which Parquet cannot hold, so it is an empty map
                return []
            case StructShape(fields):
                self.is_exact &= None not in value.values()
                return {key: self.fitted(value[key], each) for key, each in fields if key in value}
        self.is_exact = False
        return float(value) if shape is float else json_dumps_canonical(value)


def restored(read: Any, original: Any) -> Any:
    """What a file holds, with each part as it was before fitting, unless it has been edited."""
    if isinstance(read, dict) and isinstance(original, dict):
        nulls = {key: None for key, each in original.items() if each is None}
        return nulls | {key: restored(each, original.get(key)) for key, each in read.items()}
    if isinstance(read, list) and isinstance(original, list) and len(read) == len(original):
        return list(map(restored, read, original))
    if isinstance(read, float) and type(original) is int:
        return original if read == float(original) else read
    if isinstance(read, str) and not isinstance(original, str | None):
        return original if read == json_dumps_canonical(original) else read
    return read
