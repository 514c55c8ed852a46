"""Finds the best few of many scores without sorting them all."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from executors.arrays import Integers, Mask

_STRIDE = 16


def highest(scores: NDArray[Any], allowed: Mask, count: int, above: float = -np.inf) -> Integers:
    """Where the `count` highest allowed scores over `above` are, with any that tie for last."""
    floor = above
    if len(scores) > _STRIDE * _STRIDE * count:
        # The best of a sample set a floor that the best of all reach too, and few others do.
        sample = scores[::_STRIDE].copy()
        sample = sample.compress((sample > above) & allowed[::_STRIDE])
        if len(sample) >= count:
            floor = np.partition(sample, -count)[-count]
    places = ((scores >= floor if floor > above else scores > above) & allowed).nonzero()[0]
    return places if len(places) <= count else places[among_highest(scores[places], count)]


def among_highest(scores: NDArray[Any], count: int) -> Mask:
    """Marks the `count` highest scores, with any that tie for last. There must be that many."""
    partitioned = scores.copy()
    partitioned.partition(-count)
    return np.asarray(scores >= partitioned[-count])
