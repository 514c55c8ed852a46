"""The answer to a search, with the account of how it was found."""

from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import Any

from executors.records import RecordFields
from planner.catalog import PassKind
from planner.classes import QuestionClass
from planner.constraints import Reason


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
    superseded: bool = False  # a later record has its key

    def to_dict(self) -> dict[str, Any]:
        return RecordFields.to_dict(self) | {"why": list(self.why)}


@dataclass(frozen=True, slots=True, kw_only=True)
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
            "passes": [asdict(each) for each in self.passes],
            "steps": [asdict(each) for each in self.steps],
            "rejected": [asdict(each) for each in self.rejected],
            "relaxations": [asdict(each) for each in self.relaxations],
            "truncated": self.truncated,
            "degraded": self.degraded,
            "notes": list(self.notes),
            "cache": self.cache,
            "elapsed_ms": self.elapsed_ms,
        }

    def explain(self) -> str:
        """How the question was read, what ran, and why each hit is here, as plain text."""
        from executors.explain import explain  # it imports this module

        return explain(self, self._reading)
