"""Weighs the signals' features into one log-odds for each candidate."""

import numpy as np

from executors.arrays import Floats
from executors.candidates import Candidates
from executors.stages.signals import SIGNALS
from executors.stages.signals.base import Features

EDGE = 0.05  # of log-odds: enough to settle an order, too little to change a score


def score(candidates: Candidates, *, draft: bool) -> tuple[Features, Floats]:
    off = candidates.plan.settings.off
    own: Features = {}
    borrowed: Features = {}
    for signal in SIGNALS:
        measure = (signal.estimate or signal.measure) if draft else signal.measure
        if signal.switch not in off:
            (borrowed if signal.keeps_best_first else own).update(measure(candidates))
    logits = _weighted_sum(candidates, own)
    if borrowed:
        best = logits.argmax()
        logits += _weighted_sum(candidates, borrowed)
        logits[best] = logits.max() + EDGE
    return own | borrowed, logits


def _weighted_sum(candidates: Candidates, features: Features) -> Floats:
    weights = candidates.plan.settings.weights
    if not features:
        return np.zeros(len(candidates))
    values = np.array(list(features.values()), np.float64)
    return np.asarray(np.dot([getattr(weights, name) for name in features], values))
