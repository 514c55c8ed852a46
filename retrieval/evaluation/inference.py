"""Statistics over questions: a paired bootstrap for differences, and AUROC."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

_RESAMPLES = 10_000
_SEED = 0
_DECIMALS = 12  # equal scores summed in another order must not count as a change


@dataclass(frozen=True, slots=True)
class Difference:
    """A mean difference with its 95% interval, and on how many questions it is up or down."""

    mean: float
    low: float
    high: float
    better: int
    worse: int


def paired_difference(ours: Sequence[float], theirs: Sequence[float]) -> Difference:
    """Compare two systems' scores for the same questions, by the percentile bootstrap."""
    gaps = np.subtract(ours, theirs).round(_DECIMALS)
    # Drawing how often each distinct gap recurs is the same as drawing questions, and far cheaper.
    values, counts = np.unique(gaps, return_counts=True)
    draws = np.random.default_rng(_SEED).multinomial(len(gaps), counts / len(gaps), _RESAMPLES)
    low, high = np.quantile(draws @ values / len(gaps), [0.025, 0.975])
    better, worse = int((gaps > 0).sum()), int((gaps < 0).sum())
    return Difference(float(gaps.mean()), float(low), float(high), better, worse)


def is_worse(ours: float, theirs: float) -> bool:
    return round(ours - theirs, _DECIMALS) < 0


def auroc(positives: Sequence[float], negatives: Sequence[float]) -> float:
    """The chance that a positive outscores a negative, with a tie counting as half."""
    ordered = np.sort(negatives)
    below = np.searchsorted(ordered, positives, "left")
    not_above = np.searchsorted(ordered, positives, "right")
    return float((below + not_above).mean() / (2 * len(ordered)))
