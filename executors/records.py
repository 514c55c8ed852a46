"""The typed forms of a record: as it is read, as it is written, and as a callback returns it.

Each annotates the fields that `planner.fields` declares.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from datetime import datetime, timedelta
from functools import cache
from typing import Any, TypedDict

from numpy.typing import ArrayLike

from planner.fields import ADDED_FIELDS, LIST_NAMES, PUBLIC, TIME_NAMES
from planner.times import TimeLike


@dataclass(frozen=True, kw_only=True)
class RecordFields:
    """What records and hits have in common."""

    id: str
    text: str
    time: datetime | None = None
    actor: str | None = None
    thread: str | None = None
    title: str | None = None
    kind: str | None = None
    key: str | None = None
    source: str | None = None
    key_scope: str | None = None
    visibility: str = PUBLIC
    keywords: tuple[str, ...] = ()
    replaces: tuple[str, ...] = ()
    audience: tuple[str, ...] = ()
    expires: datetime | None = None
    owner: str | None = None
    metadata: dict[str, Any] = field(default_factory=dict, hash=False)

    def to_dict(self) -> dict[str, Any]:
        """The fields as JSON values. Those that format 1 lacks appear only if set."""
        values = flat_dict(self)
        if self.visibility == PUBLIC:
            del values["visibility"]
        for name in ADDED_FIELDS:
            if name in values and not values[name]:
                del values[name]
        values |= {name: list(values[name]) for name in LIST_NAMES if name in values}
        return values | {name: values[name].isoformat() for name in TIME_NAMES if values.get(name)}


def flat_dict(instance: object) -> dict[str, Any]:
    """A dataclass's fields. `asdict` copies each value deeply, which is slow."""
    kind: type = type(instance)
    return {name: getattr(instance, name) for name in _field_names(kind)}


@cache
def _field_names(kind: type) -> tuple[str, ...]:
    return tuple(each.name for each in fields(kind))


@dataclass(frozen=True, kw_only=True)
class Record(RecordFields):
    """Something remembered. `time` is when it happened, in UTC."""

    time: datetime
    kind: str


class Details(TypedDict, total=False):
    """The keyword arguments of `add` and `update`, apart from the id and the text."""

    time: TimeLike | None
    actor: str | None
    thread: str | None
    title: str | None
    kind: str | None
    key: str | None
    source: str | None
    key_scope: str | None
    visibility: str | None
    keywords: Sequence[str] | None
    replaces: Sequence[str] | None
    audience: Sequence[str] | None
    expires: TimeLike | timedelta | None
    metadata: Mapping[str, Any] | None
    vector: ArrayLike | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Candidate:
    """What a pass callback returns, best first.

    `score` may be on any scale on which higher is better; for a vector pass, give the cosine
    similarity. A field left at None counts as unknown, so a constraint on it rejects the
    candidate. Set `complete` to say that None means the record has no such field.
    """

    id: str
    text: str
    score: float | None = None
    time: TimeLike | None = None
    actor: str | None = None
    thread: str | None = None
    title: str | None = None
    kind: str | None = None
    key: str | None = None
    source: str | None = None
    key_scope: str | None = None
    visibility: str | None = None
    keywords: Sequence[str] | None = field(default=(), hash=False)
    replaces: Sequence[str] | None = field(default=(), hash=False)
    audience: Sequence[str] | None = field(default=(), hash=False)
    expires: TimeLike | None = None
    owner: str | None = None
    metadata: Mapping[str, Any] | None = field(default=None, hash=False)
    tenant: str | None = None
    vector: ArrayLike | None = field(default=None, compare=False, repr=False)
    complete: bool = False


class Answer(list[Candidate]):
    """Candidates from a built-in callback, with the query path used and any degradation."""

    def __init__(
        self, candidates: Iterable[Candidate], path: str, degraded: str | None = None
    ) -> None:
        super().__init__(candidates)
        self.path = path
        self.degraded = degraded
