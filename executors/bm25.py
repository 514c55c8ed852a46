"""BM25 as Lucene computes it, for the index and the stages alike."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

K1 = 1.2
B = 0.75


def idf(frequencies: ArrayLike, records: int) -> NDArray[np.float64]:
    held = np.asarray(frequencies, np.float64)
    return np.log1p((np.maximum(records - held, 0) + 0.5) / (held + 0.5))


def saturation(counts: ArrayLike, lengths: ArrayLike, mean_length: float) -> NDArray[np.float64]:
    """The share of a term's IDF that a record earns by holding it `counts` times."""
    times = np.asarray(counts)
    relative_length = np.asarray(lengths) / (mean_length or 1.0)
    return np.asarray(times / (times + K1 * (1 - B + B * relative_length)), np.float64)
