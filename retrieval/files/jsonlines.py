"""Reads JSON Lines: an object a line."""

import json
import os
from collections.abc import Iterable, Iterator
from typing import Any

from planner.errors import InputError
from retrieval.files.lines import read_lines


def read_json_lines(path: str | os.PathLike[str]) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield each line's number and object. Blank lines are skipped."""
    return numbered_objects(read_lines(path), os.fspath(path))


def numbered_objects(lines: Iterable[str], name: str) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in enumerate(lines, 1):
        if line.strip():
            yield number, parse_object(line, f"{name}, line {number}")


def object_in(line: str) -> dict[str, Any] | None:
    try:
        return parse_object(line, "")
    except InputError:
        return None


def parse_object(line: str, place: str) -> dict[str, Any]:
    try:
        value = json.loads(line.strip())
    except (ValueError, RecursionError) as error:
        syntax = isinstance(error, json.JSONDecodeError) and f"{error.msg} at column {error.colno}"
        cause = f"not JSON ({syntax or error}); each line must be one object"
        raise InputError(f"{place}: {cause}") from None
    if not isinstance(value, dict):
        raise InputError(f'{place}: expected an object like {{"text": "..."}}')
    return value
