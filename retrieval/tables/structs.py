"""Checks a struct: a JSON object whose keys the caller chooses."""

import math
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

from pydantic import BaseModel

from planner.checks import as_float, brief
from retrieval.grammar.errors import SchemaError

MAX_NESTING = 32
MAX_ROW_LENGTH = 2_000_000  # characters of JSON: at four bytes each, half of a MongoDB document
INT64 = range(-(2**63), 2**63)


def check_struct(name: str, value: object) -> dict[str, Any]:
    """A copy in plain JSON types, with sorted keys. A model stands for its fields."""
    if not isinstance(value, dict | Mapping | BaseModel):
        raise SchemaError(f"{name} must be a mapping, got {brief(value)}")
    struct: dict[str, Any] = copy_json(name, value)
    return struct


def copy_json(name: str, value: object) -> Any:
    try:
        return _Copier().copy(value, MAX_NESTING)
    except _NotJsonError as error:
        path = "".join(f"[{brief(step)}]" for step in reversed(error.steps[-4:]))
        raise SchemaError(f"{name}{path}{'...' * (len(error.steps) > 4)} {error}") from None


class _NotJsonError(Exception):
    def __init__(self, rule: str) -> None:
        super().__init__(rule)
        self.steps: list[object] = []  # the keys and positions that lead to it, innermost first


class _Copier:
    """Counts as it copies, since a small object that repeats its parts can be enormous as JSON."""

    room = MAX_ROW_LENGTH

    def copy(self, value: object, levels: int) -> Any:
        self.room -= 2
        if isinstance(value, str):
            return self._text(value)
        if value is None or isinstance(value, bool):
            return value
        if isinstance(value, dict | list | tuple):
            return self._container(value, levels)
        if isinstance(value, float | int | Real):
            return _number(value)
        if isinstance(value, Mapping | BaseModel):
            return self._container(dict(value), levels)
        raise _NotJsonError(f"must be a JSON value, got {brief(value)}")

    def _text(self, text: str) -> str:
        self.room -= len(text)
        try:
            return text if type(text) is str and text.isascii() else text.encode().decode()
        except UnicodeEncodeError as error:
            raise _NotJsonError(f"is not valid Unicode at character {error.start}") from None

    def _container(self, value: dict[Any, Any] | list[Any] | tuple[Any, ...], levels: int) -> Any:
        if not levels:
            raise _NotJsonError(f"nests more than {MAX_NESTING} levels")
        steps: Any = range(len(value))
        if isinstance(value, dict):
            if others := [key for key in value if not isinstance(key, str)]:
                raise _NotJsonError(f"must have strings as keys, got {brief(others[0])}")
            steps = sorted(map(self._text, value))
        copies = {}
        for step in steps:
            try:
                copies[step] = self.copy(value[step], levels - 1)
            except _NotJsonError as error:
                error.steps.append(step)
                raise
            if self.room < 0:
                raise _NotJsonError(f"takes the row past {MAX_ROW_LENGTH:,} characters of JSON")
        return copies if isinstance(value, dict) else list(copies.values())


def _number(value: Any) -> int | float:
    if not isinstance(value, float) and isinstance(value, int | Integral):
        if int(value) not in INT64:
            raise _NotJsonError(f"must fit in 64 bits, got {brief(value)}")
        return int(value)
    if not math.isfinite(number := as_float(value)):
        raise _NotJsonError(f"must be a finite number, got {brief(value)}")
    return number
