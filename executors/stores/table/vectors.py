"""Cosine search over the passages of records."""

from __future__ import annotations  # or nested functions would evaluate theirs with every call

from collections.abc import Callable, Sequence

import numpy as np

from executors.arrays import Floats, Integers, Mask, ranges
from executors.errors import ModelError
from executors.stores.table.growing import Growing
from executors.stores.table.matrices import CompactMatrix, ExactMatrix, Scan
from executors.vectors import Vectors

# Up to here an exact scan is as quick as a shortlist, and its memory does not matter.
EXACT_UP_TO = 12_000  # vectors
# Fewer signs than this cannot tell near from far.
LEAST_COMPACT_DIMENSIONS = 256


class VectorIndex:
    """Each row owns a run of the matrix's vectors, one for each passage. It may be empty."""

    def __init__(self, *, compact: bool = True) -> None:
        self._may_compact = compact
        self._matrix: ExactMatrix | CompactMatrix = ExactMatrix(0)
        self._starts = Growing(np.int32)
        self._counts = Growing(np.int32)
        self._owners = Growing(np.int32)  # the row of each vector
        self._one_each = True  # if so, a row and its vector have the same number

    def __bool__(self) -> bool:
        return len(self._matrix) > 0

    @property
    def size(self) -> int:
        return self._matrix.size + self._starts.size + self._counts.size + self._owners.size

    @property
    def dimensions(self) -> int:
        return self._matrix.dimensions

    def add(self, counts: Sequence[int], packed: bytes) -> None:
        """Give the next rows `counts` vectors each, out of the float32 bytes `packed`."""
        runs = np.array(counts, np.intp)
        self._owners.extend((np.arange(len(runs)) + len(self._counts)).repeat(runs))
        self._starts.extend(len(self._matrix) + runs.cumsum() - runs)
        self._counts.extend(runs)
        self._one_each &= bool((runs == 1).all())
        if packed:
            vectors = np.frombuffer(packed, "<f4").reshape(sum(counts), -1)
            self._make_room(vectors)
            self._matrix.extend(vectors)

    def any_in(self, rows: Mask) -> bool:
        return bool(np.logical_and(self._counts.values, rows).any())

    def of(self, row: int) -> Vectors:
        """The vectors of a row's passages."""
        start = self._starts.values[row]
        return self._matrix.take(np.arange(start, start + self._counts.values[row]))

    def firsts(self, rows: Integers) -> Vectors | None:
        """The vector of each row's first passage, or None if one of the rows has no vector."""
        if self._one_each:
            return self._matrix.take(rows)
        has_all = self._counts.values[rows].all()
        return self._matrix.take(self._starts.values[rows]) if has_all else None

    def cosines(self, rows: Integers, query: Vectors, otherwise: Callable[[], Floats]) -> Floats:
        """The cosine of each row's best passage. `otherwise` fills in for rows with no vector."""
        if self._one_each and self:
            return self._matrix.cosines(rows, query).astype(np.float64)
        counts, cosines = self._counts.values[rows], otherwise()
        if (embedded := counts > 0).any():
            starts, counts = self._starts.values[rows[embedded]], counts[embedded]
            by_passage = self._matrix.cosines(ranges(starts, counts), query)
            cosines[embedded] = np.maximum.reduceat(by_passage, counts.cumsum() - counts)
        return cosines

    def near(self, query: Vectors) -> Scan:
        """Prepare to search for the unit vector `query` under any number of filters."""
        if not self:
            return lambda allowed, count: (np.zeros(0, np.intp), np.zeros(0, np.float32))
        if len(query) != self.dimensions:
            raise ModelError(f"the query has {len(query)} dimensions, the store {self.dimensions}")
        scan = self._matrix.scan(query)
        if self._one_each:
            return scan

        def by_best_passage(allowed: Mask, count: int) -> tuple[Integers, Vectors]:
            passages, wanted = allowed.take(self._owners.values), count
            while True:  # one long record's passages may fill a shortlist
                found, cosines = scan(passages, wanted)
                owners = self._owners.values[found]
                firsts = np.flatnonzero(np.diff(owners, prepend=-1))
                if len(firsts) >= 5 * count or len(found) == np.count_nonzero(passages):
                    return owners[firsts], np.maximum.reduceat(cosines, firsts)
                wanted = len(found)

        return by_best_passage

    def _make_room(self, vectors: Vectors) -> None:
        dimensions = vectors.shape[1]
        if not self:
            self._matrix = ExactMatrix(dimensions)
        held = self._matrix
        large = len(held) + len(vectors) > EXACT_UP_TO and dimensions >= LEAST_COMPACT_DIMENSIONS
        if large and self._may_compact and isinstance(held, ExactMatrix):
            earlier = held.take(np.arange(len(held)))
            mean = (earlier.sum(axis=0) + vectors.sum(axis=0)) / (len(earlier) + len(vectors))
            compact = CompactMatrix(mean)
            compact.extend(earlier)
            self._matrix = compact  # only now, since searches read it without a lock
