"""Two ways to hold unit vectors and find those nearest to a query: exactly, and compactly."""

from __future__ import annotations  # or nested functions would evaluate theirs with every call

from collections.abc import Callable
from functools import cache, partial

import numpy as np
from numpy.typing import NDArray

from executors.arrays import Integers, Mask
from executors.stores.table.growing import Growing
from executors.stores.table.selection import highest
from executors.vectors import Vectors, unit_rows

# Given which rows are allowed and how many are wanted: rows that hold the nearest, and cosines.
Scan = Callable[[Mask, int], tuple[Integers, Vectors]]

_CHUNK = 1 << 17  # vectors; growing one large matrix would copy all of it
_BLOCK = 512  # vectors worked on at a time, to stay within the CPU's cache
_NARROW_CONE = 0.7  # the length of the mean vector
_SIGNS_BLOCK = 8192  # likewise, of their signs
_SIGNS_COMPARED = 0.5  # of the dimensions
_MOST_SIGNS = 254  # so that a count fits in a byte
_SHORTLIST_LEAST = 400
_SHORTLIST_SHARE = 0.003


class ExactMatrix:
    def __init__(self, dimensions: int) -> None:
        self.dimensions = dimensions
        self._vectors = Growing(np.float32, dimensions)

    def __len__(self) -> int:
        return len(self._vectors)

    @property
    def size(self) -> int:
        return self._vectors.size

    def extend(self, vectors: Vectors) -> None:
        self._vectors.extend(vectors)

    def take(self, rows: Integers) -> Vectors:
        return self._vectors.values.take(rows, axis=0)

    def cosines(self, rows: Integers, query: Vectors) -> Vectors:
        return self.take(rows) @ query

    def scan(self, query: Vectors) -> Scan:
        cosines = self._vectors.values @ query
        return lambda allowed, _: (allowed.nonzero()[0], cosines[allowed])


class CompactMatrix:
    """A byte and a sign bit for each number. Signs choose a shortlist, and bytes score it.

    Only the signs of the query's largest numbers are compared. The others would add mostly noise.
    """

    def __init__(self, mean: Vectors) -> None:
        self.dimensions = len(mean)
        # Some models put all texts in one narrow cone, where they would have much the same signs.
        self._axis = unit_rows(mean) if np.linalg.norm(mean) > _NARROW_CONE else None
        self._bytes: list[NDArray[np.int8]] = []  # for each chunk
        # Likewise, with a line for each 64 dimensions, so that a scan runs along contiguous memory.
        self._signs: list[NDArray[np.uint64]] = []
        self._scales = Growing(np.float32)

    def __len__(self) -> int:
        return len(self._scales)

    @property
    def size(self) -> int:
        return len(self) * self.dimensions * 9 // 8 + self._scales.size

    def extend(self, vectors: Vectors) -> None:
        while len(vectors):
            if (at := len(self) % _CHUNK) == 0:
                self._bytes.append(np.empty((_CHUNK, self.dimensions), np.int8))
                self._signs.append(np.empty((-(-self.dimensions // 64), _CHUNK), np.uint64))
            size = min(_BLOCK, _CHUNK - at)
            block, vectors = vectors[:size], vectors[size:]
            peaks = np.maximum(np.abs(block).max(axis=1, keepdims=True), 1e-12)
            self._bytes[-1][at : at + len(block)] = np.rint(block * (127 / peaks))
            self._signs[-1][:, at : at + len(block)] = _packed(self._off_axis(block) > 0)
            self._scales.extend(peaks[:, 0] / 127)

    def take(self, rows: Integers) -> Vectors:
        return np.asarray(self._bytes_of(rows) * self._scales.values[rows, np.newaxis], np.float32)

    def cosines(self, rows: Integers, query: Vectors) -> Vectors:
        products = np.einsum("ij,j->i", self._bytes_of(rows), query)
        return np.asarray(products * self._scales.values[rows])

    def scan(self, query: Vectors) -> Scan:
        agreements = cache(partial(self._agreements, query))  # needed only for a wide filter

        def nearest(allowed: Mask, count: int) -> tuple[Integers, Vectors]:
            among = int(np.count_nonzero(allowed))
            wanted = max(_SHORTLIST_LEAST, int(among * _SHORTLIST_SHARE), 5 * count)
            is_wide = among > 2 * wanted
            rows = highest(agreements(), allowed, wanted, 0) if is_wide else allowed.nonzero()[0]
            return rows, self.cosines(rows, query)

        return nearest

    def _bytes_of(self, rows: Integers) -> NDArray[np.int8]:
        if len(self._bytes) == 1:
            return self._bytes[0].take(rows, axis=0)
        chunks, inside = np.divmod(rows, _CHUNK)
        found = np.empty((len(rows), self.dimensions), np.int8)
        for number, chunk in enumerate(self._bytes):
            places = (chunks == number).nonzero()[0]
            found[places] = chunk.take(inside[places], axis=0)
        return found

    def _agreements(self, query: Vectors) -> NDArray[np.uint8]:
        """For each vector, 1 more than the number of compared signs that it shares with `query`."""
        query = self._off_axis(query[np.newaxis])
        count = min(int(self.dimensions * _SIGNS_COMPARED), _MOST_SIGNS)
        compared = np.zeros(query.shape, bool)
        compared[0, np.abs(query[0]).argpartition(-count)[-count:]] = True
        compared &= query != 0  # the zeros of a sparse query have no sign
        opposite, mask = _packed(query <= 0), _packed(compared)
        agreements = np.empty(len(self), np.uint8)
        for at in range(0, len(self), _SIGNS_BLOCK):
            block, start = agreements[at : at + _SIGNS_BLOCK], at % _CHUNK
            agreeing = self._signs[at // _CHUNK][:, start : start + len(block)] ^ opposite
            agreeing &= mask
            np.add.reduce(np.bitwise_count(agreeing), dtype=np.uint8, out=block, initial=1)
        return agreements

    def _off_axis(self, vectors: Vectors) -> Vectors:
        return (
            vectors if self._axis is None else vectors - np.outer(vectors @ self._axis, self._axis)
        )


def _packed(bits: Mask) -> NDArray[np.uint64]:
    """Each line of `bits` as a column of 64-bit words."""
    words = np.zeros((len(bits), -(-bits.shape[1] // 64)), np.uint64)
    words.view(np.uint8)[:, : -(-bits.shape[1] // 8)] = np.packbits(bits, axis=1)
    return words.T
