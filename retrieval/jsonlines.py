"""Reads JSON Lines as editors and shells save it."""

import codecs
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from planner.errors import InputError

_MARKS = (  # UTF-32's mark begins with UTF-16's
    ((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    ((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
)


def read_json_lines(path: str | os.PathLike[str]) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield each line's number and object. Blank lines are skipped."""
    # Not splitlines(): JSON strings may hold U+2028 and other characters that it cuts at.
    lines = read_text(path).replace("\r\n", "\n").replace("\r", "\n").split("\n")
    for number, line in enumerate(lines, 1):
        if line := line.lstrip("\ufeff").strip():  # files joined by cat keep their marks
            yield number, _object(line, f"{os.fspath(path)}, line {number}")


def read_text(path: str | os.PathLike[str]) -> str:
    """Decode by the byte order mark, or else as UTF-8, or else as Windows-1252."""
    try:
        data = Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {os.fspath(path)}: {error.strerror}") from None
    encoding = next((name for marks, name in _MARKS if data.startswith(marks)), "utf-8-sig")
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        # A file with any valid multi-byte character is damaged UTF-8, not Windows text.
        if encoding == "utf-8-sig" and data.decode("utf-8", "ignore").isascii():
            try:
                return data.decode("cp1252")
            except UnicodeDecodeError:
                pass
        line = data[: error.start].decode(encoding, "replace").count("\n") + 1
        raise InputError(
            f"{os.fspath(path)}, line {line}: not valid text; save it as UTF-8"
        ) from None


def _object(line: str, place: str) -> dict[str, Any]:
    try:
        value = json.loads(line)
    except (ValueError, RecursionError) as error:
        cause = (
            f"{error.msg} at column {error.colno}"
            if isinstance(error, json.JSONDecodeError)
            else error
        )
        raise InputError(f"{place}: not JSON ({cause}); each line must be one object") from None
    if not isinstance(value, dict):
        raise InputError(f'{place}: expected an object like {{"text": "..."}}')
    return value
