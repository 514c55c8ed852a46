"""Metadata as a flat list of strings, on which MongoDB can filter exactly.

BSON cannot hold all of JSON (keys with NUL, integers past 64 bits), and a search index cannot
filter on paths that it was not told of. So metadata is kept as JSON text, and beside it each path
and each value under it becomes a tag: the path's digest, a letter for the type, and the value.
Tags of one path and type sort as their values do.

The fields that decide who sees a record become tags too. Search indexes that format 1 built hold
the tags and not those fields, so this way they apply a viewer without being built again.
All of this is part of the stored format.
"""

from base64 import urlsafe_b64encode
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from hashlib import blake2b
from typing import Any

from executors.stores.rows import Row

_ACCESS = "@"  # starts no path's digest
_COMPLEMENT = str.maketrans("0123456789abcdef", "fedcba9876543210")


def tags_of(metadata: Mapping[str, Any]) -> list[str]:
    return list(dict.fromkeys(_tags_under("", metadata)))


def access_tags(row: Row) -> list[str]:
    values = {
        "visibility": [row.visibility],
        "owner": [row.owner],
        "audience": row.listed("audience"),
    }
    return [access_tag(field, each) for field in values for each in values[field] if each]


def access_tag(field: str, value: str) -> str:
    return _ACCESS + _child(field, value)


def is_access_tag(tag: str) -> bool:
    return tag.startswith(_ACCESS)


def path_tag(keys: Sequence[str]) -> str:
    """The tag that says that the path `keys` exists, whatever its value."""
    return reduce(_child, keys, "")


def value_tag(path: str, value: object) -> str:
    if isinstance(value, bool):
        return f"{path}b{value:d}"
    if isinstance(value, int | float):
        return f"{path}n{_sortable(value)}"
    return f"{path}z" if value is None else f"{path}s{value}"


def type_bounds(path: str, value: object) -> tuple[str, str]:
    """The tags of `value`'s type start at the first of these, and end before the second."""
    letter = value_tag("", value)[0]
    return path + letter, path + chr(ord(letter) + 1)


def _tags_under(parent: str, mapping: Mapping[str, Any]) -> Iterator[str]:
    for key, value in mapping.items():
        if key and "." not in key:  # a filter cannot name an empty or dotted key
            yield (path := _child(parent, key))
            for item in value if isinstance(value, list) else [value]:
                if isinstance(item, Mapping):
                    yield from _tags_under(path, item)
                elif not isinstance(item, list):
                    yield value_tag(path, item)


def _child(parent: str, key: str) -> str:
    digest = blake2b(f"{parent}.{key}".encode(), digest_size=12).digest()
    return urlsafe_b64encode(digest).decode()


def _sortable(number: int | float) -> str:
    """Sign, binary exponent and mantissa: exact at any size, and the same for 1 and 1.0."""
    if number == 0:
        return "1"
    numerator, denominator = abs(number).as_integer_ratio()  # the latter is a power of two
    bits = numerator.bit_length()
    exponent = bits - denominator.bit_length() + (1 << 31)
    digits = f"{exponent:08x}" + f"{numerator << -bits % 4:x}".rstrip("0")
    # Among negative numbers more digits mean less, so their end must sort after any digit.
    return f"2{digits}" if number > 0 else f"0{digits.translate(_COMPLEMENT)}~"
