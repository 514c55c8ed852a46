"""What a pass gives the stages, whichever store or callback ran it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from planner.analysis import Analysis
from planner.plans import Pass

Vectors = NDArray[np.float32]


@dataclass(slots=True, kw_only=True, eq=False)
class Entry:
    """A record with what ranking needs of it. Searches share entries and never change them."""

    id: str
    text: str
    time: datetime | None
    actor: str | None
    thread: str | None
    title: str | None
    kind: str | None
    key: str | None
    source: str | None
    metadata: Mapping[str, Any] | None
    analysis: Analysis
    vectors: Vectors | None  # of unit length, one for each passage or one for the whole
    position: int = 0  # orders records of equal time
    tenant: str | None = None
    complete: bool = True

    @property
    def is_turn(self) -> bool:
        """Whether someone said this in a conversation."""
        return self.actor is not None and self.thread is not None

    @property
    def place(self) -> tuple[float, int]:
        """Where the record stands in time. One without a time is the oldest."""
        return (self.time.timestamp() if self.time else -np.inf, self.position)


class TermStatistics(NamedTuple):
    """The tenant's figures for BM25. `frequencies` counts the records that hold each term."""

    records: int
    mean_length: float
    frequencies: Mapping[str, int]


@dataclass(frozen=True, slots=True)
class Found:
    """The answer to one pass, best first."""

    entries: Sequence[Entry]
    path: str  # what answered, for the trace
    # Only for entries that the stages cannot score themselves from statistics and vectors.
    scores: Sequence[float] | None = None
    statistics: TermStatistics | None = None  # from a text pass, for its query's terms
    query_vector: Vectors | None = None
    # For each key among the entries, the record that is current as of the request.
    current: Mapping[str, Entry] = field(default_factory=dict)
    degraded: str | None = None


class Outcome(NamedTuple):
    asked: Pass
    round: int
    found: Found


def unit_rows(vectors: Vectors) -> Vectors:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.where(lengths > 0, lengths, 1), np.float32)
