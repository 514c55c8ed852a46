"""Finds the best few of many scores without sorting them all."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from executors.arrays import Integers, Mask

_SAMPLE = 4096


def highest(scores: NDArray[Any], allowed: Mask, count: int, above: float = -np.inf) -> Integers:
    """Where the `count` highest allowed scores over `above` are, with any that tie for last."""
    places = _at_least_best(scores, allowed, count, above) if len(scores) > 4 * _SAMPLE else None
    if places is None:
        places = ((scores > above) & allowed).nonzero()[0]
    return places if len(places) <= count else places[among_highest(scores[places], count)]


def among_highest(scores: NDArray[Any], count: int) -> Mask:
    """Marks the `count` highest scores, with any that tie for last. There must be that many."""
    partitioned = scores.copy()
    partitioned.partition(-count)
    return np.asarray(scores >= partitioned[-count])


def _at_least_best(
    scores: NDArray[Any], allowed: Mask, count: int, above: float
) -> Integers | None:
    """The best and few others, by a floor that is guessed from a sample. None if it is too high."""
    stride = len(scores) // _SAMPLE
    sample = scores[::stride].copy()
    sample = sample.compress((sample > above) & allowed[::stride])
    if len(sample) < (generous := 2 * count // stride + 8):
        return None
    sample.partition(-generous)
    places = ((scores >= sample[-generous]) & allowed).nonzero()[0]
    return places if len(places) >= count else None
