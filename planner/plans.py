"""A plan and its passes: frozen, printable, hashable values."""

import json
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

import xxhash

from planner.catalog import Catalog, PassKind
from planner.constraints import Constraint
from planner.filters import Filter
from planner.question.classify import Classification
from planner.question.reading import NO_HINTS, Hints, Reading
from planner.request import Request
from planner.settings import Settings
from planner.signature import canonical, to_json


class Purpose(StrEnum):
    """Why a pass is run."""

    MAIN = "main"
    SCOPE = "scope"
    WINDOW = "window"
    PREFERENCE = "preference"
    FACET = "facet"
    EXPANSION = "expansion"
    HOP = "hop"
    ID = "id"
    QUERY = "query"  # one of the caller's `queries`
    # The rest depend on what earlier rounds found.
    NEIGHBOURS = "neighbours"
    CORRECTION = "correction"
    RELAXATION = "relaxation"
    REWRITE = "rewrite"
    ORDER = "order"  # later or earlier records than those found


@dataclass(frozen=True, kw_only=True)
class Pass:
    """One query to a store: up to `limit` of the tenant's records that match `filter`."""

    kind: PassKind
    query: str
    limit: int
    tenant: str
    filter: Filter = Filter()
    purpose: Purpose = Purpose.MAIN
    kinds: tuple[str, ...] = ()  # kinds of record to prefer, never a filter
    targets: tuple[str, ...] = ()
    reach: int = 0

    def __str__(self) -> str:
        subject = f" {self.query!r}" if self.query else ""
        if self.kind is PassKind.NEIGHBOURS:
            subject = f" of {len(self.targets)} hits"
        return f"{self.purpose}: {self.kind}{subject}" + (f" if {self.filter}" * bool(self.filter))

    def to_dict(self) -> dict[str, Any]:
        return {
            "kind": self.kind.value,
            "purpose": self.purpose.value,
            "query": self.query,
            "limit": self.limit,
            "filter": json.loads(to_json(self.filter)),
            "kinds": list(self.kinds),
        }


def job_of(asked: Pass) -> tuple[object, ...]:
    """What a store would have to do, whatever the purpose."""
    return asked.kind, asked.query, asked.limit, asked.targets, asked.filter


@dataclass(frozen=True, kw_only=True)
class Plan:
    """The first round's passes, and what later rounds may do while evidence is missing."""

    request: Request
    reading: Reading
    constraints: tuple[Constraint, ...]
    passes: tuple[Pass, ...]
    follow_ups: tuple[Purpose, ...]
    catalog: Catalog
    kinds: tuple[str, ...]
    summaries: Filter | None  # the records that only restate others
    diversity: float
    settings: Settings
    queries: tuple["Plan", ...] = ()  # one for each of the request's
    respellings: tuple[tuple[str, str], ...] = ()  # a word as it was typed, and as it is read
    hints: Hints = field(default=NO_HINTS, compare=False, repr=False)  # to plan again with

    @property
    def classification(self) -> Classification:
        return self.reading.classification

    @property
    def max_rounds(self) -> int:
        return self.request.max_rounds

    @property
    def canonical(self) -> bytes:
        """Everything that decides the answer, as canonical JSON. Time windows replace `now`."""
        reading = self.reading
        hinted: list[object] = [
            reading.classification.main,
            reading.kinds,
            reading.associations,
            self.summaries,
        ]
        hinted += [reading.kind_terms, [each.signature for each in self.queries]]
        catalog = to_json([self.catalog.digest, reading.threads, *hinted]).encode()
        return canonical(self.request, self.settings) + catalog

    @property
    def signature(self) -> str:
        """The xxh3-128 hash of `canonical`, the same in every process."""
        return xxhash.xxh3_128_hexdigest(self.canonical)

    def to_dict(self) -> dict[str, Any]:
        return {
            "question": self.request.question,
            "classification": self.classification.main.value,
            "classes": [name.value for name in self.classification.classes],
            "confidence": self.classification.confidence,
            "cues": [cue.words for cue in self.classification.cues],
            "constraints": [constraint.label for constraint in self.constraints],
            "preferences": self._preferences(),
            "facets": [facet.label for facet in self.reading.facets],
            "passes": [each.to_dict() for each in self.passes],
            "max_rounds": self.max_rounds,
            "follow_ups": [purpose.value for purpose in self.follow_ups],
            "diversity": self.diversity,
            "signature": self.signature,
        }

    def __str__(self) -> str:
        lines = [*self.summary(), "round 1", *(f"  {each}" for each in self.passes)]
        if self.follow_ups:
            rounds = "round 2" if self.max_rounds == 2 else f"rounds 2 to {self.max_rounds}"
            lines += [f"{rounds}, while evidence is missing", f"  {', '.join(self.follow_ups)}"]
        return "\n".join(lines)

    def summary(self) -> list[str]:
        """How the question was read, a line for each finding."""
        found = self.classification
        lines = [f"class: {' + '.join(found.classes)} ({found.confidence:.2f})"]
        if found.cues:
            lines[0] += ", from " + ", ".join([repr(cue.words) for cue in found.cues])
        for typed, read in self.respellings:
            lines.append(f"read: {typed!r} as {read!r}")
        for constraint in self.constraints:
            lines.append(f"must: {constraint.label}")
        for preference in self._preferences():
            lines.append(f"prefer: {preference}")
        for association in self.reading.associations:
            lines.append(f"linked: {association}")
        for facet in self.reading.facets:
            lines.append(f"facet: {facet.label!r}")
        return lines

    def _preferences(self) -> list[str]:
        reading = self.reading
        found = [f"actor {actor!r}" for actor in reading.actors]
        if reading.threads:
            found += [f"thread {thread!r}" for thread in reading.threads]
        if reading.windows and not reading.dates_conversation:
            found += [f"time {window}" for window in reading.windows]
        if reading.order:
            found.append(f"the {reading.order}")
        if reading.beside:
            found.append(f"what came {reading.beside} the best match")
        if self.kinds:
            found.append(f"kind {', '.join(self.kinds)}")
        if self.request.prefer:
            found.append(str(self.request.prefer))
        return found
