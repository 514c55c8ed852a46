"""BM25 as Lucene computes it, for the index and the stages alike."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from executors.arrays import Floats, Integers

K1 = 1.2
B = 0.75


class TermStatistics(NamedTuple):
    """A tenant's figures for BM25. `frequencies` counts the records that hold each term."""

    records: int
    mean_length: float
    frequencies: Mapping[str, int]


def idf(frequency: int, records: int) -> float:
    return math.log1p((max(records - frequency, 0) + 0.5) / (frequency + 0.5))


def saturation(counts: Floats, lengths: Floats | Integers, mean_length: float) -> Floats:
    """The share of a term's IDF that a record earns by holding it `counts` times."""
    return counts / (counts + (lengths * (K1 * B / (mean_length or 1)) + K1 * (1 - B)))
