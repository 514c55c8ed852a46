"""One vector for each record, for the kinds that compare records with each other."""

from collections.abc import Sequence

import numpy as np

from executors.found import Vectors, unit_rows
from executors.stores.rows import Row


def mean_vectors(rows: Sequence[Row]) -> Vectors | None:
    """The unit mean of each row's passages, or None unless all have vectors of one size."""
    means = [matrix.mean(axis=0) for row in rows if (matrix := row.matrix()) is not None]
    if len(means) < len(rows) or len({len(each) for each in means}) != 1:
        return None
    return unit_rows(np.array(means))
