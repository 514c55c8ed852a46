"""Exact cosine search over the passages of records."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from executors.errors import ModelError
from executors.found import Vectors
from executors.stores.index.growing import Growing

_CHUNK = 16_384  # vectors; growing one large matrix would copy all of it


class VectorIndex:
    """Each slot owns a run of vectors, which may be empty."""

    def __init__(self) -> None:
        self._chunks: list[Growing] = []
        self._starts = Growing(np.int64)
        self._counts = Growing(np.int32)
        self._total = 0
        self._dimensions = 0

    def __bool__(self) -> bool:
        return self._total > 0

    @property
    def size(self) -> int:
        return self._total * self._dimensions * 4

    def add(self, counts: Sequence[int], packed: bytes) -> None:
        """Give the next slots `counts` vectors each, out of the float32 bytes `packed`."""
        ends = self._total + np.cumsum(counts, dtype=np.int64)
        self._starts.extend(ends - counts)
        self._counts.extend(counts)
        if not packed:
            return
        matrix = np.frombuffer(packed, "<f4").reshape(sum(counts), -1)
        self._dimensions = matrix.shape[1]
        while len(matrix):
            if self._total % _CHUNK == 0:
                self._chunks.append(Growing(np.float32, self._dimensions))
            room = _CHUNK - self._total % _CHUNK
            self._chunks[-1].extend(matrix[:room])
            self._total += min(room, len(matrix))
            matrix = matrix[room:]

    def of(self, slot: int) -> Vectors | None:
        start, count = int(self._starts.values[slot]), int(self._counts.values[slot])
        if count == 0:
            return None
        places = range(start, start + count)
        return np.array([self._chunks[at // _CHUNK].values[at % _CHUNK] for at in places])

    def scores(self, query: Vectors) -> NDArray[np.float32]:
        """Each slot's best cosine to the unit vector `query`; -inf where it has no vector."""
        counts = self._counts.values
        scores = np.full(len(counts), -np.inf, np.float32)
        if not self._chunks:
            return scores
        if len(query) != self._dimensions:
            raise ModelError(f"the query has {len(query)} dimensions, the store {self._dimensions}")
        cosines = np.concatenate([chunk.values @ query for chunk in self._chunks])
        owners = counts > 0
        if self._total > np.count_nonzero(owners):
            cosines = np.maximum.reduceat(cosines, self._starts.values[owners])
        scores[owners] = cosines
        return scores
