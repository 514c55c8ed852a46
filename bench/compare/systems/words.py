"""BM25 libraries, given our terms and asked for as many records as one of our passes."""

from collections.abc import Iterable

import bm25s
import numpy as np
from numpy.typing import NDArray
from rank_bm25 import BM25Okapi

from bench.compare.queries import Query
from planner.text.tokenizer import terms


class Libraries:
    def __init__(self, texts: Iterable[str], depth: int) -> None:
        documents = list(map(terms, texts))
        self._depth = depth
        self._bm25s = bm25s.BM25()
        self._bm25s.index(documents, show_progress=False)
        self._rank_bm25 = BM25Okapi(documents)

    def bm25s(self, query: Query) -> NDArray[np.intp]:
        return self._best(self._bm25s.get_scores(terms(query.text)))

    def rank_bm25(self, query: Query) -> NDArray[np.intp]:
        return self._best(self._rank_bm25.get_scores(terms(query.text)))

    def _best(self, scores: NDArray[np.float32]) -> NDArray[np.intp]:
        # From the low end: among so many equal zeros, selecting from the high end is slower.
        best = np.argpartition(-scores, min(self._depth, len(scores) - 1))[: self._depth]
        return best[np.argsort(-scores[best])]
