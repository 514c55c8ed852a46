"""The answer to a search, with the account of how it was found."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import groupby
from typing import Any

from executors.printing import clipped, restriction, wrapped
from executors.records import RecordFields, flat_dict
from planner.catalog import PassKind
from planner.classes import QuestionClass
from planner.constraints import Reason

_PASSAGE_SHOWN = 300  # characters


class Coverage(StrEnum):
    """How well the hits address the question."""

    DIRECT = "direct"
    PARTIAL = "partial"
    INDIRECT = "indirect"
    NONE = "none"


class CacheStatus(StrEnum):
    MISS = "miss"
    HIT = "hit"
    SEMANTIC = "semantic"
    OFF = "off"


@dataclass(frozen=True, kw_only=True)
class Hit(RecordFields):
    """A record that was found. `passage` is the part of its text that fits the question best."""

    score: float
    passage: str
    why: tuple[str, ...]
    relaxed: bool = False  # it breaks a constraint as that was first stated
    superseded: bool = False  # a later record has its key, or another replaces it

    def to_dict(self) -> dict[str, Any]:
        return RecordFields.to_dict(self) | {"why": list(self.why)}


@dataclass(frozen=True, kw_only=True)
class PassTrace:
    round: int
    kind: PassKind
    purpose: str
    query: str
    filter: str
    path: str
    found: int
    error: str | None = None


@dataclass(frozen=True, slots=True)
class StepTrace:
    """A call of the classifier, the rewriter or the reranker."""

    name: str
    outcome: str
    error: str | None
    elapsed_ms: float = field(compare=False)


@dataclass(frozen=True, slots=True)
class Rejection:
    id: str
    reason: Reason
    constraint: str


@dataclass(frozen=True, slots=True)
class Relaxation:
    reason: Reason
    before: str
    after: str


@dataclass(frozen=True, kw_only=True)
class Response:
    """Hits, best first, and whether they are enough."""

    hits: tuple[Hit, ...]
    classification: QuestionClass
    coverage: Coverage
    confidence: float
    passes: tuple[PassTrace, ...]
    steps: tuple[StepTrace, ...] = ()
    rejected: tuple[Rejection, ...]
    relaxations: tuple[Relaxation, ...]
    truncated: bool  # an aggregation has more matches than hits
    degraded: str | None  # what failed, if the hits come from the rest
    notes: tuple[str, ...]  # what else to know, such as the constraint that left nothing
    cache: CacheStatus
    elapsed_ms: float = field(compare=False)
    _reading: tuple[str, ...] = field(repr=False)
    _copied: frozenset[str] = field(default=frozenset(), repr=False)  # ids of hits with copies

    @property
    def rounds(self) -> int:
        return max((each.round for each in self.passes), default=0)

    def to_dict(self) -> dict[str, Any]:
        """The response as JSON values."""
        return {
            "hits": [hit.to_dict() for hit in self.hits],
            "classification": self.classification,
            "coverage": self.coverage,
            "confidence": self.confidence,
            "passes": list(map(flat_dict, self.passes)),
            "steps": list(map(flat_dict, self.steps)),
            "rejected": list(map(flat_dict, self.rejected)),
            "relaxations": list(map(flat_dict, self.relaxations)),
            "truncated": self.truncated,
            "degraded": self.degraded,
            "notes": list(self.notes),
            "cache": self.cache,
            "elapsed_ms": self.elapsed_ms,
        }

    def explain(self) -> str:
        """How the question was read, what ran, and why each hit is here, as plain text."""
        rejections = Counter((each.reason, each.constraint) for each in self.rejected)
        lines = [
            *map(wrapped, self._reading),
            *_passes(self.passes),
            *map(_step, self.steps),
            *(wrapped(f"rejected {n} ({why}): {rule}") for (why, rule), n in rejections.items()),
            *_findings(self, reasons=True),
        ]
        return "\n".join(lines)


def summarise(response: Response) -> str:
    """The hits and the verdict, without the account of how they were found."""
    return "\n".join(_findings(response, reasons=False))


def _findings(response: Response, *, reasons: bool) -> Iterator[str]:
    for step in response.relaxations:
        yield wrapped(f"relaxed: {step.before} -> {step.after}")
    for note in response.notes:
        yield wrapped(f"note: {note}")
    if response.degraded:
        yield wrapped(f"degraded: {response.degraded}")
    cached = f", cache {response.cache}" * reasons
    yield f"coverage: {response.coverage} (confidence {response.confidence:.2f}){cached}"
    for rank, hit in enumerate(response.hits, 1):
        yield wrapped(f"{rank}. {hit.score:.2f} {_heading(hit)}", " " * (rank < 10))
        yield wrapped(clipped(hit.passage, _PASSAGE_SHOWN), "    ")
        if reasons:
            yield wrapped(f"why: {'; '.join(hit.why)}", "    ")


def _passes(passes: Sequence[PassTrace]) -> Iterator[str]:
    for number, members in groupby(passes, key=lambda each: each.round):
        traces = list(members)
        paths = ", ".join(dict.fromkeys(each.path for each in traces if each.path))
        yield f"round {number}" + f" ({paths})" * bool(paths)
        for each in traces:
            subject = f" {each.query!r}" * (
                bool(each.query) and each.purpose != "relaxation"
            ) + f" if {each.filter}" * bool(each.filter)
            result = f"failed: {each.error}" if each.error else each.found
            yield wrapped(f"{each.purpose}: {each.kind}{subject} -> {result}", "  ")


def _step(step: StepTrace) -> str:
    failed = f"failed, so {step.outcome}: {step.error}"
    return wrapped(
        f"{step.name} ({step.elapsed_ms:.0f} ms): {failed if step.error else step.outcome}"
    )


def _heading(hit: Hit) -> str:
    parts = (
        hit.time and hit.time.strftime("%Y-%m-%d %H:%M UTC"),
        hit.actor,
        hit.title,
        f"id {hit.id}",
        restriction(hit),
        hit.relaxed and "relaxed",
        hit.superseded and "superseded",
    )
    return " | ".join(str(part) for part in parts if part)
