"""What a pass gives the stages, whichever store or callback ran it."""

import copy
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np

from executors.vectors import Vectors
from planner.plans import Pass
from planner.times import from_milliseconds


@dataclass(slots=True, eq=False)
class Entry:
    """A record with what ranking needs of it. Searches share entries and never change them."""

    id: str
    text: str
    seconds: float  # since 1970, to the millisecond; a record without a time is the oldest, -inf
    actor: str | None
    thread: str | None
    title: str | None
    kind: str | None
    key: str | None
    source: str | None
    stored_metadata: Mapping[str, Any] | str | None  # as JSON, it is read only if it is needed
    line: str  # its terms, `spaced`
    traits: int
    title_key: str | None
    vectors: Vectors | None  # of unit length, one for each passage or one for the whole
    position: int = 0  # orders records of equal time
    tenant: str | None = None
    complete: bool = True
    length: int = field(init=False)  # in terms

    def __post_init__(self) -> None:
        self.length = self.line.count(" ") // 2

    @property
    def time(self) -> datetime | None:
        return None if self.seconds == -np.inf else from_milliseconds(round(self.seconds * 1000))

    @property
    def metadata(self) -> Mapping[str, Any] | None:
        if isinstance(stored := self.stored_metadata, str):
            stored = self.stored_metadata = dict(json.loads(stored))
        return stored

    def own_metadata(self) -> dict[str, Any]:
        """A copy, which the caller may keep and change."""
        if isinstance(stored := self.stored_metadata, str):
            return {} if stored == "{}" else dict(json.loads(stored))
        return copy.deepcopy(dict(stored or {}))

    @property
    def place(self) -> tuple[float, int]:
        return self.seconds, self.position


def spaced(terms: str) -> str:
    """Each term between spaces of its own, so that str.count and str.find match it whole."""
    return f" {terms.replace(' ', '  ')} " if terms else ""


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
