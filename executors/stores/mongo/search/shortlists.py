"""Asks search nodes which records are worth ranking.

Their word is not taken for anything else. They may be behind, cannot test every filter, weigh terms
across all tenants, and find nothing at all, with no error, if an index has been dropped.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from executors.drivers.steps import Steps
from executors.stores.mongo.documents import LABEL_FIELDS, binary_vector
from executors.stores.mongo.driver import Document, MongoError
from executors.stores.mongo.filters import ORDERINGS, all_of, translated
from executors.stores.mongo.pipelines import HAS_VECTORS, holding_any
from executors.stores.mongo.search.indexes import (
    LATER_VECTORS,
    VECTORS,
    WORDS,
    Index,
    SearchIndexes,
)
from executors.stores.mongo.search.lag import Lag
from executors.stores.mongo.search.stages import pushable, text_search, vector_search
from executors.stores.mongo.shelf import ONLY_IDS, Shelf
from executors.stores.mongo.summary import Summary
from executors.stores.mongo.tags import path_tag, value_tag
from executors.vectors import Vectors
from planner.filters import Condition
from planner.plans import Pass

_SPARE = 3  # hits asked for, for each that a pass wants
_EXACT_UP_TO = 10_000  # records; below this, MongoDB advises against an approximate search
_HAS_LATER_VECTORS = {"passages": {"$gt": 1}}


@dataclass(frozen=True, slots=True)
class Shortlists:
    """Each method gives a query for the records to rank, or None if all of them have to be."""

    indexes: SearchIndexes
    unseen: Mapping[Index, Sequence[str]]  # for each index that the tenant needs
    exact: bool

    @classmethod
    def of(
        cls, indexes: SearchIndexes, tenant: str, summary: Summary, lag: Lag
    ) -> Steps["Shortlists | None"]:
        """None unless every index that the tenant needs is there, and not far behind."""
        needed = (WORDS, VECTORS, LATER_VECTORS)[: 1 + summary.most_passages]
        if not (yield from indexes.ready(needed)):
            return None
        shelf, unseen = Shelf(indexes.driver, tenant), {}
        try:
            for index in needed:
                ids = yield from lag.unseen(shelf, indexes, index, summary.version.number)
                if ids is None:
                    return None
                unseen[index] = ids
        except MongoError as error:
            indexes.failed(error)
            return None
        return cls(indexes, unseen, exact=summary.records <= _EXACT_UP_TO)

    def by_words(self, shelf: Shelf, asked: Pass, terms: Sequence[str]) -> Steps[Document | None]:
        holders = holding_any(terms)
        stage = text_search(WORDS.name, "terms", terms, _pushed(shelf.tenant, asked))
        ids = yield from self._ask(shelf, asked, WORDS, stage, holders)
        return None if ids is None else all_of(holders, shelf.among(ids))

    def by_meaning(self, shelf: Shelf, asked: Pass, vector: Vectors) -> Steps[Document | None]:
        if not vector.any():  # it has no cosine, and search nodes refuse it
            return None
        packed, pushed = binary_vector(vector.astype("<f4").tobytes()), _pushed(shelf.tenant, asked)
        shortlist = []
        for index, eligible in ((VECTORS, HAS_VECTORS), (LATER_VECTORS, _HAS_LATER_VECTORS)):
            if index in self.unseen:
                # One record's passages can take up many of the places.
                limit = asked.limit * (_SPARE if index == VECTORS else _SPARE**2)
                stage = vector_search(index.name, "vector", packed, limit, pushed, exact=self.exact)
                if (ids := (yield from self._ask(shelf, asked, index, stage, eligible))) is None:
                    return None
                shortlist += ids
        return shelf.among(shortlist)

    def _ask(
        self, shelf: Shelf, asked: Pass, index: Index, stage: Document, eligible: Document
    ) -> Steps[list[str] | None]:
        """The hits that hold up, and the records that the index has not seen."""
        wanted = shelf.matching(asked.filter, eligible)
        try:
            if index == LATER_VECTORS:  # a passage lacks the fields to test a whole filter on
                pipeline = [stage, {"$match": {"tenant": shelf.tenant}}, ONLY_IDS]
                owners = list(_ids((yield from shelf.aggregate(pipeline, index.collection))))
                still_wanted = all_of(wanted, shelf.among(owners))
                hits = set((yield from shelf.ids(still_wanted, len(owners) + 1)))
            else:
                pipeline = [stage, {"$match": wanted}, {"$limit": _SPARE * asked.limit}, ONLY_IDS]
                hits = _ids((yield from shelf.aggregate(pipeline)))
        except MongoError as error:
            self.indexes.failed(error)
            return None
        unseen = self.unseen[index]
        shortlist = list(hits.union(unseen))
        # Too few hits are believed only if the server has no more to offer either.
        passed_over = all_of(wanted, {"id": {"$nin": shortlist}})
        if len(hits.difference(unseen)) < asked.limit and (yield from shelf.ids(passed_over, 1)):
            if not hits:
                self.indexes.doubt()
            return None
        return shortlist


def _ids(documents: Sequence[Document]) -> set[str]:
    return {document["id"] for document in documents}


def _pushed(tenant: str, asked: Pass) -> Document:
    return all_of({"tenant": {"$in": [tenant]}}, translated(asked.filter, _pushable))


def _pushable(condition: Condition) -> Document:
    field, *keys = condition.path.split(".")
    if not keys:
        return pushable(field, condition) if field in (*LABEL_FIELDS, "time") else {}
    path, operator, operands = path_tag(keys), condition.operator, condition.operands
    if operator == "$exists":
        return {"tags": {"$in" if operands[0] else "$nin": [path]}}
    if operator in ORDERINGS:  # `$vectorSearch` could meet each bound of a range with another tag
        return {"tags": {"$in": [path]}}
    if None in operands:
        return {}
    tags = tuple(value_tag(path, each) for each in operands)
    return pushable("tags", Condition("tags", operator, tags))
