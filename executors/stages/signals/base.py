"""What a signal is made of."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from executors.arrays import Floats, Mask
from executors.candidates import Candidates

Features = dict[str, Floats | Mask]  # a column for each feature's name
Measure = Callable[[Candidates], Features]


class Feature(NamedTuple):
    """A column that a weight in `Settings.weights` multiplies. Most run from 0 to 1."""

    name: str
    meaning: str
    # What a hit's `why` says where the feature is at least `why_from`. A function gets its place.
    why: str | Callable[[Candidates, int], str | None] | None = None
    why_from: float = 0.01
    weight: float | None = None  # set by rule, where the tuning data cannot show what it is worth


class RankingSignal(NamedTuple):
    switch: str | None  # its name in `Settings.off`, if it can be switched off
    measure: Measure  # it may leave out the features that do not apply to the question
    features: Sequence[Feature]
    estimate: Measure | None = None  # a cheaper measure, for the draft ranking between rounds
    keeps_best_first: bool = False  # it adds to the best candidate, and never displaces it


def no_features(candidates: Candidates) -> Features:
    """The estimate for a signal that the draft ranking can do without."""
    return {}
