"""A name from the question, whole. The fewer candidates hold it, the more it tells."""

import numpy as np

from executors.candidates import Candidates
from executors.stages.signals.base import Feature, Features, RankingSignal


def measure(candidates: Candidates) -> Features:
    if not candidates.reading.names:
        return {}
    holders = candidates.holds_name
    return {"name": (holders / np.maximum(holders.sum(axis=1, keepdims=True), 1)).max(axis=0)}


SIGNAL = RankingSignal(
    "names", measure, [Feature("name", "it holds a name from the question that few others hold")]
)
