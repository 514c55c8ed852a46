"""Cosine search over the passages of records."""

from __future__ import annotations  # or nested functions would evaluate theirs with every call

from collections.abc import Callable, Sequence

import numpy as np

from executors.errors import ModelError
from executors.stores.index.growing import Growing
from executors.stores.index.matrices import CompactMatrix, ExactMatrix
from executors.stores.index.selection import Mask, Slots
from executors.vectors import Vectors

# Up to here an exact scan is as quick as a shortlist, and its memory does not matter.
EXACT_UP_TO = 12_000  # vectors
# Fewer signs than this cannot tell near from far.
LEAST_COMPACT_DIMENSIONS = 256

# Given which slots are allowed and how many are wanted: slots that hold the nearest, and cosines.
Nearest = Callable[[Mask, int], tuple[Slots, Vectors]]


class VectorIndex:
    """Each slot owns a run of vectors, which may be empty."""

    def __init__(self) -> None:
        self._matrix: ExactMatrix | CompactMatrix = ExactMatrix(0)
        self._starts = Growing(np.intp)
        self._counts = Growing(np.int32)
        self._owners = Growing(np.intp)
        self._one_each = True  # if so, slots and rows are the same

    def __bool__(self) -> bool:
        return len(self._matrix) > 0

    @property
    def size(self) -> int:
        return self._matrix.size + self._starts.size + self._counts.size + self._owners.size

    @property
    def dimensions(self) -> int:
        return self._matrix.dimensions

    def add(self, counts: Sequence[int], packed: bytes) -> None:
        """Give the next slots `counts` vectors each, out of the float32 bytes `packed`."""
        runs = np.array(counts, np.intp)
        self._owners.extend((np.arange(len(runs)) + len(self._counts)).repeat(runs))
        self._starts.extend(len(self._matrix) + runs.cumsum() - runs)
        self._counts.extend(runs)
        self._one_each &= bool((runs == 1).all())
        if packed:
            vectors = np.frombuffer(packed, "<f4").reshape(sum(counts), -1)
            self._make_room(vectors)
            self._matrix.extend(vectors)

    def of(self, slots: Sequence[int]) -> list[Vectors | None]:
        """Copies of each slot's vectors. `slots` ascend."""
        counts = self._counts.values[slots]
        ends = counts.cumsum()
        rows = (self._starts.values[slots] - ends + counts).repeat(counts) + np.arange(ends[-1])
        vectors = self._matrix.take(rows)
        runs = zip(counts.tolist(), ends.tolist(), strict=True)
        return [vectors[end - count : end] if count else None for count, end in runs]

    def near(self, query: Vectors) -> Nearest:
        """Prepare to search for the unit vector `query` under any number of filters."""
        if not self:
            return lambda allowed, count: (np.zeros(0, np.intp), np.zeros(0, np.float32))
        if len(query) != self.dimensions:
            raise ModelError(f"the query has {len(query)} dimensions, the store {self.dimensions}")
        scan = self._matrix.scan(query)
        if self._one_each:
            return scan

        def by_best_passage(allowed: Mask, count: int) -> tuple[Slots, Vectors]:
            passages, wanted = allowed[self._owners.values], count
            while True:  # one long record's passages may fill a shortlist
                rows, cosines = scan(passages, wanted)
                owners = self._owners.values[rows]
                firsts = np.flatnonzero(np.diff(owners, prepend=-1))
                if len(firsts) >= 5 * count or len(rows) == np.count_nonzero(passages):
                    return owners[firsts], np.maximum.reduceat(cosines, firsts)
                wanted = len(rows)

        return by_best_passage

    def _make_room(self, vectors: Vectors) -> None:
        dimensions = vectors.shape[1]
        if not self:
            self._matrix = ExactMatrix(dimensions)
        held = self._matrix
        large = len(held) + len(vectors) > EXACT_UP_TO and dimensions >= LEAST_COMPACT_DIMENSIONS
        if large and isinstance(held, ExactMatrix):
            earlier = held.take(np.arange(len(held)))
            mean = (earlier.sum(axis=0) + vectors.sum(axis=0)) / (len(earlier) + len(vectors))
            self._matrix = CompactMatrix(mean)
            self._matrix.extend(earlier)
