"""Closeness to the question's embedding."""

from executors.candidates import Candidates
from executors.stages.signals.base import Feature, Features, RankingSignal


def measure(candidates: Candidates) -> Features:
    return {} if candidates.cosines is None else {"meaning": candidates.cosines}


def _closeness(candidates: Candidates, at: int) -> str:
    assert candidates.cosines is not None
    return f"close in meaning ({candidates.cosines.item(at):.2f})"


SIGNAL = RankingSignal(
    "meaning", measure, [Feature("meaning", "the cosine of its best passage", _closeness, 0.25)]
)
