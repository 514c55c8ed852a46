"""BSON values as a search index sees them."""

from collections.abc import Iterator
from enum import IntEnum, auto
from typing import Any

from bson import Binary, CodecOptions, DatetimeConversion, DatetimeMS, Int64, ObjectId
from bson.binary import UUID_SUBTYPE

Document = dict[str, Any]

# As milliseconds, dates beyond the range of `datetime` decode too.
CODEC = CodecOptions(datetime_conversion=DatetimeConversion.DATETIME_MS)


class Kind(IntEnum):
    """The types that can be filtered and sorted on, in MongoDB's sort order."""

    NULL = auto()
    NUMBER = auto()
    STRING = auto()
    UUID = auto()
    OBJECT_ID = auto()
    BOOLEAN = auto()
    DATE = auto()


_KINDS = {
    type(None): Kind.NULL,
    int: Kind.NUMBER,
    Int64: Kind.NUMBER,
    float: Kind.NUMBER,
    str: Kind.STRING,
    ObjectId: Kind.OBJECT_ID,
    bool: Kind.BOOLEAN,
    DatetimeMS: Kind.DATE,
}


def kind_of(value: Any) -> Kind | None:
    if isinstance(value, Binary) and value.subtype == UUID_SUBTYPE:
        return Kind.UUID
    return _KINDS.get(type(value))


def order_key(value: Any) -> tuple[Kind | None, Any]:
    """Return a key that orders scalars of any kinds, and keeps True apart from 1."""
    # NaN is equal to nothing, so it would break sorting. MongoDB puts it below all numbers.
    return kind_of(value), float("-inf") if value != value else value


def leaves(value: Any, path: str) -> Iterator[Any]:
    """Yield the values at a dotted path, looking inside every array on the way."""
    if isinstance(value, list):
        for element in value:
            yield from leaves(element, path)
    elif not path:
        yield value
    elif isinstance(value, dict):
        name, _, rest = path.partition(".")
        if name in value:
            yield from leaves(value[name], rest)
