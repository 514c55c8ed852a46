"""What a corrected record said before. It is kept in the record's row, and so shares its fate.

The stored form is a JSON list, oldest first, of `{"at": time, "was": {field: old value}}`.
"""

import json
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from itertools import pairwise
from typing import Any

from executors.records import Record
from planner.errors import InputError
from planner.fields import LIST_NAMES, PUBLIC, TIME_NAMES
from planner.times import read_time

MAX_CORRECTIONS_LENGTH = 4_000_000


def with_correction(corrections: str | None, old: Record, new: Record, at: datetime) -> str | None:
    """`corrections`, and the change from `old` to `new` if there is one."""
    if not (added := _entries([(old, at)], new)):
        return corrections
    packed = packed_corrections([*json.loads(corrections or "[]"), *added])
    if len(packed) > MAX_CORRECTIONS_LENGTH:
        raise InputError(
            f"the history of record {old.id!r} would be over the limit of "
            f"{MAX_CORRECTIONS_LENGTH:,} characters: add a new record that replaces it"
        )
    return packed


def corrections_from(earlier: Sequence[tuple[Record, datetime]], record: Record) -> str | None:
    """The inverse of `earlier_records`."""
    return packed_corrections(entries) if (entries := _entries(earlier, record)) else None


def changed_fields(old: Record, new: Record) -> dict[str, Any]:
    """The fields in which `new` differs, with its values."""
    return {name: each for name, each in vars(new).items() if each != vars(old)[name]}


def packed_corrections(corrections: list[dict[str, Any]]) -> str:
    return json.dumps(corrections, ensure_ascii=False, separators=(",", ":"))


def earlier_records(record: Record, corrections: str | None) -> list[tuple[Record, datetime]]:
    """The record as it was before each correction, and the time of that correction."""
    earlier = []
    for correction in reversed(json.loads(corrections or "[]")):
        record = replace(record, **{k: _read(k, each) for k, each in correction["was"].items()})
        earlier.append((record, read_time(correction["at"], UTC)))
    return earlier[::-1]


def _entries(earlier: Sequence[tuple[Record, datetime]], record: Record) -> list[dict[str, Any]]:
    versions = [*(each.to_dict() for each, _ in earlier), record.to_dict()]
    entries = []
    for (_, at), (old, new) in zip(earlier, pairwise(versions), strict=True):
        # As JSON, since in Python 1 equals True.
        if was := {x: old.get(x) for x in old | new if _json(old.get(x)) != _json(new.get(x))}:
            entries.append({"at": at.isoformat(), "was": was})
    return entries


def _read(name: str, value: Any) -> Any:
    if name == "visibility":
        return value or PUBLIC
    if name in LIST_NAMES:
        return tuple(value or ())
    return read_time(value, UTC) if value and name in TIME_NAMES else value


def _json(value: object) -> str:
    return json.dumps(value, sort_keys=True)
