"""Checks what a caller wants stored, and makes a record of it."""

import json
import secrets
import time
from collections.abc import Mapping
from datetime import datetime, timedelta, tzinfo
from typing import Any, NamedTuple

from executors.forking import fork_safe_lock
from executors.records import Record
from executors.vectors import Vectors
from planner.checks import check_text, refusal
from planner.errors import InputError
from planner.fields import (
    DEFAULT_KIND,
    ID,
    LABELS,
    LISTS,
    MAX_METADATA_LENGTH,
    PUBLIC,
    TEXT,
    WRITABLE_FIELDS,
)
from planner.request import UnknownOptionError
from planner.times import read_time
from planner.visibility import check_audience
from retrieval.embedding.models import read_vector

MAX_METADATA_DEPTH = 32
# What a caller may give for a record, with the one required field first.
FIELD_NAMES = ("text", *(field.name for field in WRITABLE_FIELDS if field is not TEXT), "vector")

# No caller sets the access of these ids: the tenant shares its principles, values and options, and
# an episode has that of its sources. A test holds the list to the registry of kinds.
KINDS_PREFIXES = ("~option:", "~value:", "~experience:", "~principle:", "~episode:")


class Draft(NamedTuple):
    """A checked record that is not stored yet, and the caller's own vector for it."""

    record: Record
    vector: Vectors | None


def draft(fields: object, now: datetime, tz: tzinfo) -> Draft:
    if not isinstance(fields, Mapping):
        raise refusal("a record", "a mapping like {'text': '...'}", fields)
    if fields.get("owner") is not None:  # `asdict(record)` has the key
        raise UnknownOptionError("owner cannot be given: it is the viewer who writes the record")
    if unknown := [name for name in fields if name not in FIELD_NAMES and name != "owner"]:
        raise UnknownOptionError(
            f"unknown field {unknown[0]!r}: use {', '.join(FIELD_NAMES)}; others go in metadata"
        )
    given = {name: value for name, value in fields.items() if value is not None}
    labels = {each.name: each.check(given[each.name]) for each in LABELS if each.name in given}
    lists = {each.name: each.check_list(given[each.name]) for each in LISTS if each.name in given}
    optional: dict[str, Any] = {"kind": DEFAULT_KIND, **labels, **lists}
    record = Record(
        id=ID.check(given["id"]) if "id" in given else new_id(),
        text=TEXT.check(given.get("text")),
        time=read_time(given.get("time", now), tz),
        expires=read_expiry(given["expires"], now, tz) if "expires" in given else None,
        metadata=_metadata(given.get("metadata", {})),
        **optional,
    )
    if record.key_scope and not record.key:
        raise InputError("key_scope says whose key it is, so it needs a key")
    check_audience(record.visibility, record.audience)
    if record.visibility != PUBLIC:
        check_may_set_access(record.id)
    if record.id in record.replaces:
        raise InputError(f"record {record.id!r} cannot have its own id in replaces")
    return Draft(record, read_vector(given["vector"]) if "vector" in given else None)


def check_may_set_access(id: str) -> None:
    if id.startswith(KINDS_PREFIXES):
        prefix = id[: id.index(":") + 1]
        raise InputError(
            f"the visibility of {id!r} cannot be set: ids that start with {prefix!r} are the "
            "library's own. To restrict the text, add it under another id"
        )


def read_expiry(value: object, now: datetime, tz: tzinfo) -> datetime:
    """A time, or a timedelta from `now`."""
    try:
        return read_time(now + value if isinstance(value, timedelta) else value, tz, "expires")
    except (InputError, OverflowError):
        wanted = "a timedelta, or a time like '2027-01-01' that is before the year 10000"
        raise refusal("expires", wanted, value) from None


_last_stamp = 0
_stamping = fork_safe_lock()


def stamp() -> int:
    """Nanoseconds since 1970, and higher with every call in this process."""
    global _last_stamp
    with _stamping:
        _last_stamp = max(_last_stamp + 1, time.time_ns())
        return _last_stamp


def new_id() -> str:
    """Ids sort in the order in which they were made."""
    return f"{stamp():016x}{secrets.token_hex(4)}"


def _metadata(value: object) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise refusal("metadata", "a mapping", value)
    least_length = 0  # a running lower bound, so that oversized metadata is refused early

    def plain(item: object, depth: int) -> Any:
        nonlocal least_length
        least_length += 1 + (len(item) if isinstance(item, str) else 0)
        if least_length > MAX_METADATA_LENGTH:
            raise InputError(f"metadata is over the limit of {MAX_METADATA_LENGTH:,} characters")
        if depth < 0:
            raise InputError(f"metadata may nest at most {MAX_METADATA_DEPTH} levels")
        if isinstance(item, Mapping):
            return {plain(_key(key), depth): plain(each, depth - 1) for key, each in item.items()}
        if isinstance(item, list | tuple):
            return [plain(each, depth - 1) for each in item]
        return item

    copied: dict[str, Any] = plain(value, MAX_METADATA_DEPTH)
    try:
        encoded = json.dumps(copied, allow_nan=False, ensure_ascii=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"metadata must be JSON: {error}") from None
    check_text("metadata", encoded, MAX_METADATA_LENGTH)
    return copied


def _key(key: object) -> str:
    if not isinstance(key, str):  # JSON would silently turn the key into a string
        raise refusal("each key in metadata", "text", key)
    return key
