"""Checks what a caller wants stored, and makes a record of it."""

import json
import secrets
import threading
import time
from collections.abc import Mapping
from datetime import datetime, tzinfo
from typing import Any, NamedTuple, TypedDict

from numpy.typing import ArrayLike

from executors.records import Record
from executors.vectors import Vectors
from planner.checks import check_name, check_text, refusal
from planner.errors import InputError
from planner.request import UnknownOptionError
from planner.times import TimeLike, read_time
from retrieval.embedding.models import read_vector

DEFAULT_KIND = "event"
MAX_TEXT_LENGTH = 1_000_000
MAX_LABEL_LENGTH = 10_000
MAX_METADATA_LENGTH = 256_000
MAX_METADATA_DEPTH = 32


class Details(TypedDict, total=False):
    """The optional fields of a record, but for its id."""

    time: TimeLike | None
    actor: str | None
    thread: str | None
    title: str | None
    kind: str | None
    key: str | None
    source: str | None
    metadata: Mapping[str, Any] | None
    vector: ArrayLike | None


FIELD_NAMES = ("text", "id", *Details.__annotations__)


class Draft(NamedTuple):
    record: Record
    vector: Vectors | None


def draft(fields: object, now: datetime, tz: tzinfo) -> Draft:
    if not isinstance(fields, Mapping):
        raise refusal("a record", "a mapping like {'text': '...'}", fields)
    if unknown := [name for name in fields if name not in FIELD_NAMES]:
        raise UnknownOptionError(
            f"unknown field {unknown[0]!r}: use {', '.join(FIELD_NAMES)}; others go in metadata"
        )
    given = {name: value for name, value in fields.items() if value is not None}
    names = {
        n: check_name(n, given[n]) for n in ("id", "actor", "thread", "kind", "key") if n in given
    }
    labels = {
        n: check_text(n, given[n], MAX_LABEL_LENGTH) for n in ("title", "source") if n in given
    }
    record = Record(
        id=names.pop("id", "") or new_id(),
        text=check_text("text", given.get("text"), MAX_TEXT_LENGTH),
        time=read_time(given.get("time", now), tz),
        kind=names.pop("kind", DEFAULT_KIND),
        metadata=_metadata(given.get("metadata", {})),
        **names,
        **labels,
    )
    return Draft(record, read_vector(given["vector"]) if "vector" in given else None)


_last_stamp = 0
_stamping = threading.Lock()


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
    least_length = 0  # so that something vast is refused long before it has all been read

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
    if not isinstance(key, str):  # JSON would silently turn it into one
        raise refusal("each key in metadata", "text", key)
    return key
