"""A collection at one moment, with lookup structures that are built on first use.

Documents are known by row number, and sets of them are boolean masks.
"""

import math
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from tests.servers.mongot.analysis import Analyzer
from tests.servers.mongot.values import Document, Kind, kind_of, leaves, order_key

T = TypeVar("T")
Mask = NDArray[np.bool_]
Scores = NDArray[np.float64]

_K1 = 1.2
_B = 0.75


class Snapshot:
    def __init__(self, documents: list[Document]) -> None:
        self.documents = documents
        self._views: dict[Hashable, Any] = {}

    def view(self, build: Callable[..., T], *arguments: Hashable) -> T:
        """Return `build(documents, *arguments)`, computed once."""
        key = (build, *arguments)
        if key not in self._views:
            self._views[key] = build(self.documents, *arguments)
        return self._views[key]

    def mask(self, fill: bool) -> Mask:
        return np.full(len(self.documents), fill)


class Column:
    """The scalars at one path, in order. An array matches when any of its elements does."""

    def __init__(self, documents: list[Document], path: str, lowercase: bool = False) -> None:
        self._size = len(documents)
        self._lowercase = lowercase
        entries = sorted(
            (self.key(value), row)
            for row, document in enumerate(documents)
            for value in leaves(document, path)
            if kind_of(value)
        )
        self._keys = [key for key, _ in entries]
        self._rows = np.array([row for _, row in entries], dtype=np.intp)

    def key(self, value: Any) -> tuple[Any, ...]:
        return order_key(value.lower() if self._lowercase and isinstance(value, str) else value)

    def holding(self, *kinds: Kind) -> Mask:
        return self._select(*map(self._span_of, kinds))

    def among(self, values: list[Any]) -> Mask:
        return self._select(
            *(
                slice(bisect_left(self._keys, key), bisect_right(self._keys, key))
                for key in map(self.key, values)
            )
        )

    def within(self, bounds: Document) -> Mask:
        """Match one value against all of `bounds`: gt, gte, lt and lte, of a single kind."""
        span = self._span_of(self.key(next(iter(bounds.values())))[0])
        start, stop = span.start, span.stop
        for name, value in bounds.items():
            bisect = bisect_right if name in ("gt", "lte") else bisect_left
            edge = bisect(self._keys, self.key(value))
            start, stop = (edge, stop) if name in ("gt", "gte") else (start, edge)
        return self._select(slice(start, stop))

    def _span_of(self, kind: Kind) -> slice:
        return slice(bisect_left(self._keys, (kind,)), bisect_left(self._keys, (kind + 1,)))

    def _select(self, *spans: slice) -> Mask:
        mask = np.zeros(self._size, dtype=bool)
        for span in spans:
            mask[self._rows[span]] = True
        return mask


class Postings:
    """The terms at one path. Statistics span the collection, whatever a query filters on."""

    def __init__(self, documents: list[Document], path: str, analyze: Analyzer) -> None:
        self._counts: dict[str, dict[int, int]] = defaultdict(dict)
        lengths = []
        for row, document in enumerate(documents):
            texts = (value for value in leaves(document, path) if isinstance(value, str))
            terms = Counter(term for text in texts for term in analyze(text))
            lengths.append(terms.total())
            for term, count in terms.items():
                self._counts[term][row] = count
        self._population = np.count_nonzero(lengths)
        mean = sum(lengths) / self._population if self._population else 1
        stored = np.array([_stored_length(length) for length in lengths])
        self._saturation = _K1 * (1 - _B + _B * stored / mean)

    def bm25(self, terms: list[str]) -> Scores:
        """Score each row as Lucene does: above zero exactly when it has one of `terms`."""
        scores = np.zeros(len(self._saturation))
        for term in terms:
            if counts := self._counts.get(term):
                rows, frequency = np.array(list(counts)), np.array(list(counts.values()))
                idf = math.log1p((self._population - len(rows) + 0.5) / (len(rows) + 0.5))
                scores[rows] += idf * frequency / (frequency + self._saturation[rows])
        return scores


def _stored_length(length: int) -> int:
    """Round as Lucene does to fit a byte: the part above 24 keeps four significant bits."""
    excess = max(length - 24, 0)
    return length - excess % (1 << max(excess.bit_length() - 4, 0))
