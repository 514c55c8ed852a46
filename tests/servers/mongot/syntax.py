"""Refusals, and the checks on shape that queries and index definitions share."""

from collections.abc import Collection
from typing import Any

from tests.servers.mongot.values import Document, Kind, kind_of


class RefusedError(Exception):
    """A request that breaks one of mongot's rules. Few of its refusals carry a code."""

    def __init__(self, message: str, code: int | None = None) -> None:
        super().__init__(message)
        self.code = code


class UnsupportedError(RefusedError):
    """A request that is outside the stand-in's subset, whether or not mongot accepts it."""

    def __init__(self, what: str) -> None:
        super().__init__(f"{what} is unknown, or unsupported by the mongot stand-in")


def require(condition: object, message: str) -> None:
    if not condition:
        raise RefusedError(message)


def document(value: Any, name: str) -> Document:
    require(isinstance(value, dict), f"{name} must be a document")
    return value


def fields(
    value: Any, name: str, required: Collection[str] = (), optional: Collection[str] = ()
) -> Document:
    """Return `value` if it is a document with all the required fields and no unlisted one."""
    for field in document(value, name):
        if field not in required and field not in optional:
            raise UnsupportedError(f"{name}.{field}")
    for field in required:
        require(field in value, f"{name}.{field} is required")
    return value


def choice(value: Any, name: str, options: Collection[str]) -> str:
    if string(value, name) not in options:
        raise UnsupportedError(f"{name} {value!r}")
    return value


def string(value: Any, name: str) -> str:
    require(isinstance(value, str), f"{name} must be a string")
    require(value, f"{name} cannot be empty")
    return value


def boolean(value: Any, name: str) -> bool:
    require(isinstance(value, bool), f"{name} must be a boolean")
    return value


def integer(value: Any, name: str, least: int, most: int = 2**31 - 1) -> int:
    require(kind_of(value) is Kind.NUMBER and value % 1 == 0, f"{name} must be an integer")
    require(least <= value <= most, f"{name} must be between {least} and {most}")
    return int(value)


def array(value: Any, name: str) -> list[Any]:
    require(isinstance(value, list), f"{name} must be an array")
    require(value, f"{name} cannot be empty")
    return value


def one_or_more(value: Any, name: str) -> list[Any]:
    return array(value, name) if isinstance(value, list) else [value]


def scalar_kind(value: Any, name: str) -> Kind:
    kind = kind_of(value)
    if kind is None:
        raise RefusedError(
            f"{name} must be a boolean, date, number, string, ObjectId, UUID or null"
        )
    return kind


def common_kind(values: list[Any], name: str) -> Kind:
    """Return the one type of `values`, which may not be null."""
    kinds = {scalar_kind(value, name) for value in values}
    require(Kind.NULL not in kinds, f"{name} cannot be null or contain null")
    require(len(kinds) == 1, f"{name} must hold values of one type")
    return kinds.pop()
