"""The true nearest records, by brute force, to judge an approximate vector search by."""

from collections.abc import Iterable, Sequence

import numpy as np

from bench.chatlog import ChatLog, record_id
from bench.compare.queries import K, Query

FOUND = f"share of the exact top {K}"


def exact_top(log: ChatLog, queries: Sequence[Query]) -> list[set[str]]:
    """For each query, the ids of the K nearest records that its filter keeps."""
    asked = np.array([query.vector for query in queries])
    scores = np.full((len(queries), K), -np.inf, np.float32)
    numbers = np.zeros(scores.shape, np.int64)
    for batch in log.batches():
        cosines = asked @ batch.vectors.T
        for row, query in zip(cosines, queries, strict=True):
            if query.buckets is not None:
                row[~np.isin(batch.buckets, query.buckets)] = -np.inf
        scores = np.hstack([scores, cosines])
        numbers = np.hstack([numbers, np.broadcast_to(np.array(batch.numbers), cosines.shape)])
        best = np.argpartition(scores, -K)[:, -K:]
        scores, numbers = np.take_along_axis(scores, best, 1), np.take_along_axis(numbers, best, 1)
    kept = np.isfinite(scores)
    return [set(map(record_id, row[mask])) for row, mask in zip(numbers, kept, strict=True)]


def share_found(rankings: Iterable[Sequence[str]], exact: Sequence[set[str]]) -> float:
    """The share of the exact top K that is among the first K of the rankings."""
    pairs = zip(rankings, exact, strict=True)
    return sum(len(top.intersection(ranking[:K])) for ranking, top in pairs) / sum(map(len, exact))
