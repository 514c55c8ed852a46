"""A stored record, and a record as a pass callback offers it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Any

from numpy.typing import ArrayLike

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
    metadata: dict[str, Any] = field(default_factory=dict, hash=False)

    def to_dict(self) -> dict[str, Any]:
        """The fields as JSON values."""
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        return values | {"time": self.time and self.time.isoformat()}


@dataclass(frozen=True, kw_only=True)
class Record(RecordFields):
    """Something remembered. `time` is when it happened, in UTC."""

    time: datetime
    kind: str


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
    metadata: Mapping[str, Any] | None = field(default=None, hash=False)
    tenant: str | None = None
    vector: ArrayLike | None = field(default=None, compare=False, repr=False)
    complete: bool = False


class Answer(list[Candidate]):
    """Candidates from a callback of ours, which can also say how they were found."""

    def __init__(
        self, candidates: Iterable[Candidate], path: str, degraded: str | None = None
    ) -> None:
        super().__init__(candidates)
        self.path = path
        self.degraded = degraded
