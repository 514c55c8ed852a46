"""The stretch of a long thread in which a subject was discussed.

A meeting is one thread, so its best match says nothing of where a subject came up. Most turns of a
discussion do not repeat its words, but they lie among turns that do.
"""

import numpy as np

from executors.candidates import Candidates
from executors.stages.signals.base import Feature, Features, RankingSignal

_SPREAD = 6  # a match this many candidates away counts 1/e as much
_REACH = 4 * _SPREAD
_KERNEL = np.exp(-np.abs(np.arange(-_REACH, _REACH + 1)) / _SPREAD) / _SPREAD


def measure(candidates: Candidates) -> Features:
    if not candidates.reading.asks_discussion or not candidates.turns.any():
        return {}
    order = candidates.table.time_order(candidates.rows, within=candidates.threads)
    _, runs, sizes = np.unique(candidates.threads[order], return_inverse=True, return_counts=True)
    # The candidates in a line, with a gap between threads that the kernel does not span.
    spots = np.arange(len(order)) + runs * _REACH
    line = np.zeros(spots[-1] + 1)
    line[spots] = candidates.relevance[order] ** 2
    density = np.empty(len(order))
    # Where the candidates come from many threads, `thread_match` already tells them apart.
    density[order] = np.convolve(line, _KERNEL)[spots + _REACH] * sizes[runs] / len(order)
    return {"discussion": density * candidates.turns * candidates.brevity}


SIGNAL = RankingSignal(
    "discussions",
    measure,
    [
        Feature(
            "discussion",
            "a discussion is asked for, and the turns near it match",
            "amid the discussion",
            why_from=0.2,
        )
    ],
)
