"""What a row of the comparison finds."""

import operator
from dataclasses import dataclass, field
from typing import Literal, Self

from bench.compare.timing import Run

OURS = "recallplan"
LANCE = "LanceDB hybrid"

_RELATIONS = {"at most": operator.le, "below": operator.lt, "at least": operator.ge}


@dataclass(frozen=True, slots=True)
class Target:
    measure: str
    value: float
    relation: Literal["at most", "below", "at least"]
    bound: float

    @property
    def met(self) -> bool:
        return bool(_RELATIONS[self.relation](self.value, self.bound))


@dataclass(frozen=True, slots=True)
class Timing:
    subject: str
    samples: int
    p50_ms: float
    p95_ms: float
    peak_mb: float | None
    figures: dict[str, float]  # whatever else was measured of the subject, such as its recall

    @classmethod
    def of(
        cls,
        subject: str,
        run: Run,
        peak_mb: float | None = None,
        figures: dict[str, float] | None = None,
    ) -> Self:
        return cls(subject, len(run.seconds), run.p50 * 1e3, run.p95 * 1e3, peak_mb, figures or {})


@dataclass(slots=True)
class Result:
    targets: list[Target] = field(default_factory=list)
    timings: list[Timing] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # the conditions of the measurement
    ratios: dict[str, float] = field(default_factory=dict)  # reported without a goal
