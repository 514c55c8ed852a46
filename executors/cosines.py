"""Puts the cosines of different models on one scale.

Unrelated texts have a cosine near 0 under some models, and near 0.75 under others. So a cosine
counts by how far it stands above that level, on the way to 1. The level is measured for a model
that runs in this process, and for any other it is read off the store's records.
"""

from typing import NamedTuple

from executors.arrays import Floats

_HIGHEST_UNRELATED = 0.85  # above this, the records are copies of each other


class Unrelated(NamedTuple):
    """A model's cosine for unrelated texts."""

    english: float
    foreign: float  # to an English model, all texts in another language are somewhat alike


def unrelated_cosine(cosines: Floats) -> float:
    """A little below the lowest. The fewer there are, the less likely that one is unrelated."""
    if not len(cosines):
        return 0.0
    lowest = float(cosines.item(cosines.argmin()))
    return min(max(lowest - (1 - lowest) / len(cosines), 0.0), _HIGHEST_UNRELATED)


def rescaled(cosines: Floats, unrelated: float) -> Floats:
    """0 stands for `unrelated`, and 1 for the same meaning."""
    return (cosines - unrelated) / (1 - unrelated) if unrelated else cosines
