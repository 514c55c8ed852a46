"""Reads text and JSON Lines as editors and shells save them, and names lines in errors."""

import codecs
import io
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from planner.errors import InputError

_MARKS = (  # UTF-32's mark begins with UTF-16's
    ((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    ((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
)


def read_lines(path: str | os.PathLike[str]) -> Iterator[str]:
    """Decode by the byte order mark, or else as UTF-8, or else as Windows-1252."""
    number = 1
    try:
        with Path(path).open("rb") as file:
            wide = next((name for marks, name in _MARKS if file.peek(4).startswith(marks)), None)
            # Latin-1 passes bytes through, so that each line can be decoded by itself.
            with io.TextIOWrapper(file, wide or "latin-1") as lines:
                for line in lines:
                    text = line if wide else _decoded(line.encode("latin-1"))
                    yield text.lstrip("\ufeff").removesuffix("\n")  # also in concatenated files
                    number += 1
    except OSError as error:
        raise InputError(f"cannot read {os.fspath(path)}: {error.strerror}") from None
    except UnicodeDecodeError:
        place = f"{os.fspath(path)}, line {number}"
        raise InputError(f"{place}: not valid text; save it as UTF-8") from None


@contextmanager
def located(place: str) -> Iterator[None]:
    """Put `place` before the message of any InputError."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def _decoded(line: bytes) -> str:
    try:
        return line.decode()
    except UnicodeDecodeError:
        # A line with any valid multi-byte character is damaged UTF-8, not Windows-1252.
        if not line.decode(errors="ignore").isascii():
            raise
        return line.decode("cp1252")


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
