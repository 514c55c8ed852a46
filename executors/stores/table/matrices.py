"""Two ways to hold unit vectors and find those nearest to a query: exactly, and compactly."""

from __future__ import annotations  # or nested functions would evaluate theirs with every call

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from executors.arrays import Integers, Mask
from executors.stores.table.growing import Growing
from executors.vectors import Vectors, unit_rows

# Given which rows are allowed and how many are wanted: rows that hold the nearest, and cosines.
Scan = Callable[[Mask, int], tuple[Integers, Vectors]]

_CHUNK = 1 << 16  # vectors; growing one large matrix would copy all of it
_BLOCK = 2048  # vectors worked on at a time, to stay within the CPU's cache
_NARROW_CONE = 0.7  # the length of the mean vector
_SHORTLIST_LEAST = 1000
_SHORTLIST_SHARE = 0.004
_SAMPLE = 4096
_SIGNS_BLOCK = 8192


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
    """A byte and a sign bit for each number. Signs choose a shortlist, and bytes score it."""

    def __init__(self, mean: Vectors) -> None:
        self.dimensions = dimensions = len(mean)
        # Some models put all texts in one narrow cone, where they would have much the same signs.
        self._axis = unit_rows(mean) if np.linalg.norm(mean) > _NARROW_CONE else None
        self._chunks: list[NDArray[np.int8]] = []
        self._scales = Growing(np.float32)
        # For each chunk, a row for each 64 dimensions, so that a scan runs along contiguous memory.
        self._signs: list[NDArray[np.uint64]] = []
        self._words = -(-dimensions // 64)

    def __len__(self) -> int:
        return len(self._scales)

    @property
    def size(self) -> int:
        return len(self) * (self.dimensions + 8 * self._words) + self._scales.size

    def extend(self, vectors: Vectors) -> None:
        while len(vectors):
            at = len(self) % _CHUNK
            if at == 0:
                self._chunks.append(np.empty((_CHUNK, self.dimensions), np.int8))
                self._signs.append(np.empty((self._words, _CHUNK), np.uint64))
            block, vectors = np.split(vectors, [min(_BLOCK, _CHUNK - at)])
            peaks = np.maximum(np.abs(block).max(axis=1, keepdims=True), 1e-12)
            self._chunks[-1][at : at + len(block)] = np.rint(block * (127 / peaks))
            self._scales.extend(peaks[:, 0] / 127)
            self._signs[-1][:, at : at + len(block)] = self._sign_words(block).T

    def take(self, rows: Integers) -> Vectors:
        return np.asarray(self._codes(rows) * self._scales.values[rows, np.newaxis], np.float32)

    def cosines(self, rows: Integers, query: Vectors) -> Vectors:
        codes, cosines = self._codes(rows), np.empty(len(rows), np.float32)
        for at in range(0, len(rows), _BLOCK // 8):
            part = slice(at, at + _BLOCK // 8)
            cosines[part] = codes[part].astype(np.float32) @ query
        return cosines * self._scales.values[rows]

    def scan(self, query: Vectors) -> Scan:
        distances: list[NDArray[np.uint16]] = []  # computed once, if any filter calls for them

        def nearest(allowed: Mask, count: int) -> tuple[Integers, Vectors]:
            among = int(np.count_nonzero(allowed))
            wanted = max(_SHORTLIST_LEAST, int(among * _SHORTLIST_SHARE), 5 * count)
            if among > 2 * wanted:
                distances[:] = distances or [self._distances(query)]
                allowed = allowed & (distances[0] <= _reach(distances[0], allowed, wanted))
            rows = allowed.nonzero()[0]
            return rows, self.cosines(rows, query)

        return nearest

    def _codes(self, rows: Integers) -> NDArray[np.int8]:
        order = rows.argsort(kind="stable")  # quick if they are sorted already
        bounds = rows[order].searchsorted(np.arange(len(self._chunks) + 1) * _CHUNK).tolist()
        codes = np.empty((len(rows), self.dimensions), np.int8)
        for chunk, start, end in zip(self._chunks, bounds, bounds[1:], strict=False):
            codes[order[start:end]] = chunk.take(rows[order[start:end]] % _CHUNK, axis=0)
        return codes

    def _distances(self, query: Vectors) -> NDArray[np.uint16]:
        """In how many signs each vector differs from the query."""
        distances = np.empty(len(self), np.uint16)
        words = self._sign_words(query[np.newaxis]).T
        for at in range(0, len(self), _SIGNS_BLOCK):
            block, start = distances[at : at + _SIGNS_BLOCK], at % _CHUNK
            signs = self._signs[at // _CHUNK][:, start : start + len(block)]
            np.add.reduce(np.bitwise_count(signs ^ words), dtype=np.uint16, out=block)
        return distances

    def _sign_words(self, vectors: Vectors) -> NDArray[np.uint64]:
        along_axis = 0 if self._axis is None else np.outer(vectors @ self._axis, self._axis)
        positive = np.zeros((len(vectors), self._words * 64), bool)
        positive[:, : self.dimensions] = vectors > along_axis
        return np.packbits(positive, axis=1).view(np.uint64)


def _reach(distances: NDArray[np.uint16], allowed: Mask, wanted: int) -> int:
    """The least distance within which `wanted` allowed vectors lie."""
    stride = max(len(distances) // _SAMPLE, 1)
    sample = np.sort(distances[::stride][allowed[::stride]], kind="stable")
    # A guess from the sample, on the generous side, spares counting all but the nearest.
    for guess in (*sample[2 * wanted // stride + 8 :][:1], np.iinfo(np.uint16).max):
        near = distances.compress((distances <= guess) & allowed)
        if len(near) >= wanted:
            break
    return int(np.bincount(near).cumsum().searchsorted(wanted))
