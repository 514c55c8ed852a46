"""What every system is asked, and the shape of a system."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import datetime

import numpy as np
from numpy.typing import NDArray

K = 10


@dataclass(frozen=True, slots=True, eq=False)
class Query:
    text: str
    vector: NDArray[np.float32]
    now: datetime | None
    tenant: str | None = None  # None where the store has only one
    buckets: range | None = None  # the filter: only records in these buckets


Searcher = Callable[[Query], Sequence[str]]  # gives the ids of the best K records
Opener = Callable[[], AbstractContextManager[Searcher]]  # can be sent to another process
