"""The types of the numpy columns that the index and the stages work on."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.signedinteger[Any]]
Mask = NDArray[np.bool_]


def is_in(codes: Integers, wanted: Sequence[int] | Integers, code_count: int) -> Mask:
    """Like np.isin, but quicker, for codes from 0 to below `code_count`."""
    if len(wanted) == 1:
        return np.asarray(codes == wanted[0])
    is_wanted = np.zeros(code_count, bool)
    is_wanted[wanted] = True
    return is_wanted.take(codes)


def ranges(starts: Integers, counts: Integers) -> Integers:
    """`counts[0]` numbers from `starts[0]` on, then `counts[1]` from `starts[1]` on, and so on."""
    shifts = (starts - counts.cumsum() + counts).repeat(counts)
    return np.asarray(shifts + np.arange(len(shifts)))


def highest_value(values: Floats) -> float:
    """0 if there are none. On a short column, this is several times as quick as `max`."""
    return float(values.item(values.argmax())) if len(values) else 0.0


def scaled(values: Floats) -> Floats:
    """As shares of the highest. None may be negative."""
    return values / (highest_value(values) or 1.0)


def padded(values: Floats) -> Floats:
    """`values` with a zero after the last, which stands for a neighbour that is not there."""
    longer = np.zeros((*values.shape[:-1], values.shape[-1] + 1))
    longer[..., :-1] = values
    return longer


def sigmoid(logits: Floats) -> Floats:
    return np.asarray((1 + np.tanh(logits / 2)) / 2)
