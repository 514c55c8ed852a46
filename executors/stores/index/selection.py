"""Finds the best few of many scores without sorting them all."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]
Slots = NDArray[np.intp]

_STRIDE = 16


def highest(scores: NDArray[Any], allowed: Mask, count: int, above: float = -np.inf) -> Slots:
    """Where the `count` highest allowed scores over `above` are, with any that tie for last."""
    floor = above
    if len(scores) > _STRIDE * _STRIDE * count:
        # What a sample's best reach, the best of all reach too, and few others do.
        sample = scores[::_STRIDE].copy()
        sample = sample.compress((sample > above) & allowed[::_STRIDE])
        if len(sample) >= count:
            floor = np.partition(sample, -count)[-count]
    places = ((scores >= floor if floor > above else scores > above) & allowed).nonzero()[0]
    if len(places) <= count:
        return places
    among = scores[places]
    return np.asarray(places[among >= np.partition(among, -count)[-count]])
