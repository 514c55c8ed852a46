"""What happened to one question. Every figure in a report is derived from these."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from executors.response import Coverage, Response
from planner.classes import QuestionClass
from retrieval.evaluation.datasets import Question
from retrieval.evaluation.metrics import measure

OURS = "recallplan"


def ablated(signal: str) -> str:
    """The name of the system that lacks `signal`."""
    return f"without-{signal}"


@dataclass(frozen=True, slots=True)
class Verdict:
    """A response's own assessment of the question and of its hits."""

    classification: QuestionClass
    coverage: Coverage
    confidence: float
    rounds: int
    degraded: str | None

    @classmethod
    def of(cls, said: Response) -> Self:
        return cls(said.classification, said.coverage, said.confidence, said.rounds, said.degraded)


@dataclass(frozen=True, slots=True)
class SystemResult:
    """One system's answer. A baseline gives no verdict."""

    ranking: tuple[str, ...]
    milliseconds: float
    verdict: Verdict | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Trial:
    question: Question
    corpus: str
    split: str | None
    outcomes: Mapping[str, SystemResult]  # by system
    negative: Verdict | None = None  # recallplan's verdict with the evidence removed

    @property
    def verdict(self) -> Verdict:
        verdict = self.outcomes[OURS].verdict
        assert verdict
        return verdict

    def score(self, metric: str, system: str = OURS) -> float:
        return measure(metric, self.outcomes[system].ranking, self.question.relevant)
