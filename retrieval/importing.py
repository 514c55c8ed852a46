"""Imports a file of records."""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import xxhash

from planner.errors import InputError
from retrieval.jsonlines import read_json_lines
from retrieval.memory import Memory
from retrieval.writing import RecordError

_NAME_FIELDS = ("id", "actor", "thread", "key")


def import_file(memory: Memory, path: Path) -> int:
    """Store all of a file's records or, if one is bad, none. Return how many there are."""
    lines: list[int] = []
    try:
        ids = memory.add_many(_records(path, lines))
    except RecordError as error:
        raise InputError(f"{path}, line {lines[error.index]}: {error.cause}") from None
    if not ids:
        raise InputError(f"{path} holds no records")
    return len(set(ids))


def _records(path: Path, lines: list[int]) -> Iterator[dict[str, Any]]:
    """Each with an id, so that importing a file twice adds nothing. `lines` gets their numbers."""
    seen: Counter[bytes] = Counter()
    for line, fields in read_json_lines(path):
        record = _tidied(fields)
        if "id" not in record:
            content = xxhash.xxh3_128_digest(json.dumps(record, sort_keys=True).encode())
            seen[content] += 1  # equal lines are still separate records
            record["id"] = xxhash.xxh3_128_hexdigest(content, seed=seen[content])[:24]
        lines.append(line)
        yield record


def _tidied(fields: dict[str, Any]) -> dict[str, Any]:
    """Exports write "" for a missing value, and numbers for ids."""
    return {
        name: str(value) if name in _NAME_FIELDS and type(value) is int else value
        for name, value in fields.items()
        if value is not None and value != ""
    }
