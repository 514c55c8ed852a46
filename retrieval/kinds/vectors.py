"""One vector for each record, for the kinds that compare records with each other."""

from collections.abc import Sequence

import numpy as np

from executors.vectors import Vectors, unit_rows


def mean_vectors(matrices: Sequence[Vectors | None]) -> Vectors | None:
    """The unit mean of each record's passages, or None unless all have vectors of one size."""
    means = [matrix.mean(axis=0) for matrix in matrices if matrix is not None]
    if len(means) < len(matrices) or len({len(each) for each in means}) != 1:
        return None
    return unit_rows(np.array(means))
