"""Finds the writes that a search index has not seen yet.

Each write of a record gives it the tenant's next sequence number. If an index finds a record by
its current number, the index has that write. Indexes apply writes in order.
"""

import numpy as np

from executors.drivers.steps import Steps
from executors.stores.mongo.driver import Document
from executors.stores.mongo.filters import all_of
from executors.stores.mongo.pipelines import HAS_VECTORS, query_vector
from executors.stores.mongo.reader import RecordReader
from executors.stores.mongo.search.indexes import VECTORS, WORDS, Index, SearchIndexes
from executors.stores.mongo.search.stages import operator_for, vector_search

MOST_UNSEEN = 256

_NUMBERED = {"$project": {"_id": 0, "id": 1, "sequence": 1}}


class Lag:
    """How far each search index has caught up with one tenant. With no new writes, no query."""

    def __init__(self) -> None:
        self._seen_up_to: dict[Index, int] = {}

    def unseen(
        self, reader: RecordReader, indexes: SearchIndexes, index: Index, version: int
    ) -> Steps[list[str] | None]:
        """The ids whose latest write `index` lacks, or None if there are MOST_UNSEEN or more."""
        seen_up_to = self._seen_up_to.get(index, 0)
        if seen_up_to >= version:
            return []
        later = {"tenant": reader.tenant, "sequence": {"$gt": seen_up_to}}
        newest: list[Document] = [
            {"$match": later | (HAS_VECTORS if index == VECTORS else {})},
            {"$sort": {"sequence": -1}},
            {"$limit": MOST_UNSEEN},
            _NUMBERED,
        ]
        unseen = _numbered((yield from reader.aggregate(newest, index.collection)))
        if unseen:
            lookup = [_look_up(reader.tenant, indexes, index, unseen), _NUMBERED]
            unseen -= _numbered((yield from reader.aggregate(lookup, index.collection)))
        if len(unseen) == MOST_UNSEEN:
            return None
        self._seen_up_to[index] = min([version, *(sequence - 1 for sequence, _ in unseen)])
        return [id for _, id in unseen]


def _numbered(documents: list[Document]) -> set[tuple[int, str]]:
    return {(each.get("sequence", 0), each["id"]) for each in documents}


def _look_up(
    tenant: str, indexes: SearchIndexes, index: Index, records: set[tuple[int, str]]
) -> Document:
    numbers = [sequence for sequence, _ in records]
    pushed = all_of({"tenant": {"$in": [tenant]}}, {"sequence": {"$in": numbers}})
    if index == WORDS:
        return {"$search": {"index": index.name, **operator_for(pushed)}}
    any_vector = query_vector(np.ones(indexes.dimensions[index], np.float32))
    return vector_search(index.name, "vector", any_vector, 2 * MOST_UNSEEN, pushed, exact=True)
