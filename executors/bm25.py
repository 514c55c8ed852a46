"""BM25 as Lucene computes it, for the index and the stages alike."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

K1 = 1.2
B = 0.75

Floats = NDArray[np.floating[Any]]


def idf(frequency: int, records: int) -> float:
    return math.log1p((max(records - frequency, 0) + 0.5) / (frequency + 0.5))


def saturation(counts: Floats, lengths: Floats, mean_length: float) -> Floats:
    """The share of a term's IDF that a record earns by holding it `counts` times."""
    return counts / (counts + (lengths * (K1 * B / (mean_length or 1)) + K1 * (1 - B)))
