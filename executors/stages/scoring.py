"""Weighs the signals' features into one log-odds for each candidate."""

from functools import lru_cache

import numpy as np

from executors.arrays import Floats
from executors.candidates import Candidates
from executors.stages.signals import SIGNALS
from executors.stages.signals.base import Features, Measure

EDGE = 0.05  # of log-odds: enough to settle an order, too little to change a score


def score(candidates: Candidates, *, draft: bool) -> tuple[Features, Floats]:
    own: Features = {}
    borrowed: Features = {}
    for measure, keeps_best_first in _measures(candidates.plan.settings.off, draft):
        if features := measure(candidates):
            (borrowed if keeps_best_first else own).update(features)
    logits = _weighted_sum(candidates, own)
    if borrowed:
        best = logits.argmax()
        logits += _weighted_sum(candidates, borrowed)
        logits[best] = logits.max() + EDGE
    return own | borrowed, logits


@lru_cache(maxsize=64)
def _measures(off: frozenset[str], draft: bool) -> list[tuple[Measure, bool]]:
    return [
        (signal.estimate if draft and signal.estimate else signal.measure, signal.keeps_best_first)
        for signal in SIGNALS
        if signal.switch not in off
    ]


def _weighted_sum(candidates: Candidates, features: Features) -> Floats:
    weights = candidates.plan.settings.weights
    if not features:
        return np.zeros(len(candidates))
    values = np.array(list(features.values()), np.float64)
    return np.asarray(np.array(list(map(weights.__getattribute__, features))).dot(values))
