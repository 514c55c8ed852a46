"""Codes such as ERR-4012, matched whole."""

from executors.candidates import Candidates
from executors.stages.signals.base import Feature, Features, RankingSignal


def measure(candidates: Candidates) -> Features:
    codes = candidates.reading.identifiers
    return {"identifier": (candidates.counts(codes) > 0).mean(axis=0)} if codes else {}


SIGNAL = RankingSignal(
    "identifiers",
    measure,
    [Feature("identifier", "its share of the question's codes", "exact identifier", weight=4.0)],
)
