"""Imports a file of records."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

import xxhash

from planner.errors import InputError
from retrieval.jsonlines import read_json_lines
from retrieval.memory import Memory
from retrieval.operations import RecordError

_NAME_FIELDS = ("id", "actor", "thread", "key")


class RecordFile:
    """A file's records, each with an id, so that importing it twice adds nothing."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lines: list[int] = []
        self._records: list[dict[str, Any]] = []
        seen: Counter[str] = Counter()
        for line, fields in read_json_lines(path):
            record = _tidied(fields)
            if "id" not in record:
                content = json.dumps(record, sort_keys=True)
                seen[content] += 1  # equal lines are still separate records
                record["id"] = xxhash.xxh3_128_hexdigest(f"{seen[content]} {content}".encode())[:24]
            self._lines.append(line)
            self._records.append(record)
        if not self._records:
            raise InputError(f"{path} holds no records")

    def add_to(self, memory: Memory) -> int:
        """Store all of the records or, if one is bad, none. Return how many there are."""
        try:
            return len(set(memory.add_many(self._records)))
        except RecordError as error:
            line = self._lines[error.index]
            raise InputError(f"{self._path}, line {line}: {error.cause}") from None


def _tidied(fields: dict[str, Any]) -> dict[str, Any]:
    """Exports write "" for a missing value, and numbers for ids."""
    return {
        name: str(value) if name in _NAME_FIELDS and type(value) is int else value
        for name, value in fields.items()
        if value is not None and value != ""
    }
