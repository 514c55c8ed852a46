"""Codes such as ERR-4012, matched whole, and a record's own id."""

import numpy as np

from executors.candidates import Candidates
from executors.stages.signals.base import Feature, Features, RankingSignal


def measure(candidates: Candidates) -> Features:
    features: Features = {}
    if codes := candidates.reading.identifiers:
        features["identifier"] = (candidates.counts(codes) > 0).mean(axis=0)
    if named := candidates.pool.with_asked_id():
        features["own_id"] = np.isin(candidates.rows, named)
    return features


SIGNAL = RankingSignal(
    "identifiers",
    measure,
    [
        Feature("identifier", "its share of the question's codes", "exact identifier", weight=4.0),
        Feature("own_id", "the question gives its id", "its id is in the question", weight=15.0),
    ],
)
