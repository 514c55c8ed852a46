"""Judges whether the candidates address the question."""

from dataclasses import dataclass, field

import numpy as np

from executors.response import Coverage
from executors.stages.fusion import Fused
from executors.stages.matching import Matches, Values
from executors.stages.signals.facets import facet_shares
from planner.analysis import Trait
from planner.classify import QuestionClass

_JUDGED = 3  # hits
_FACET_MET = 0.5
_WIDE_CLASSES = (QuestionClass.AGGREGATION, QuestionClass.FAMILY, QuestionClass.MULTI_HOP)


@dataclass(frozen=True, slots=True)
class Evidence:
    coverage: Coverage = Coverage.NONE
    confidence: float = 0.0
    sufficient: bool = False  # no further round is called for
    missing_words: tuple[str, ...] = ()
    missing_facets: tuple[int, ...] = ()
    features: dict[str, float] = field(default_factory=dict)


def assess(matches: Matches, fused: Fused, order: list[int], *, relaxed: bool) -> Evidence:
    if not order:
        return Evidence()
    reading, calibration = matches.plan.reading, matches.plan.settings.calibration
    top = order[:_JUDGED]
    features = {
        "share": float(matches.share[top].max()),
        "cosine": float(matches.cosines[top].max())
        if matches.cosines is not None
        else 0.2 + 0.5 * float(matches.share[top].max()),
    }
    logit = calibration.bias + sum(getattr(calibration, n) * v for n, v in features.items())
    confidence = 0.9 if reading.vague else float(sigmoid(np.array(logit)))
    missing_facets = tuple(np.flatnonzero(facet_shares(matches).max(axis=0) < _FACET_MET).tolist())
    coverage = Coverage.NONE
    for level, floor in zip(
        Coverage, (calibration.direct, calibration.partial, calibration.indirect), strict=False
    ):
        if confidence >= floor:
            coverage = level
            break
    if coverage is Coverage.DIRECT and (relaxed or missing_facets):
        coverage = Coverage.PARTIAL
    best = order[0]
    whole = reading.vague or (matches.share[best] > 0.999 and not matches.has(Trait.ASKS)[best])
    held = matches.held[top].max(axis=0)
    return Evidence(
        coverage,
        confidence,
        coverage is Coverage.DIRECT and whole and not any(map(reading.is_a, _WIDE_CLASSES)),
        tuple(word for word, has in zip(reading.spellings, held, strict=True) if not has),
        missing_facets,
        features,
    )


def sigmoid(logits: Values) -> Values:
    return np.asarray((1 + np.tanh(logits / 2)) / 2)
