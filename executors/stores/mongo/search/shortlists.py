"""Asks search nodes which records are worth ranking.

Their scores and filtering are not trusted. Search nodes may lag, cannot test every filter, weigh
terms across all tenants, and silently return nothing if an index has been dropped.
"""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from executors.drivers.steps import Steps
from executors.stores.mongo.documents import LABEL_FIELDS
from executors.stores.mongo.driver import Document, Pipeline, RefusedError
from executors.stores.mongo.filters import ORDERINGS, all_of, translated
from executors.stores.mongo.passages import on_passages, record_ids
from executors.stores.mongo.pipelines import HAS_VECTORS, holding_any, query_vector
from executors.stores.mongo.reader import ONLY_IDS, RecordReader
from executors.stores.mongo.search import stages
from executors.stores.mongo.search.definitions import (
    LATER_VECTORS,
    VECTORS,
    WORDS,
    Index,
    needed_indexes,
)
from executors.stores.mongo.search.indexes import SearchIndexes
from executors.stores.mongo.search.lag import LagProbe
from executors.stores.mongo.search.nodes import NodesUnavailableError
from executors.stores.mongo.summary import TenantSummary
from executors.stores.mongo.tags import access_tag, path_tag, value_tag
from executors.vectors import Vectors
from planner.fields import ACCESS_NAMES, PUBLIC, VISIBILITY
from planner.filters import Condition, Filter
from planner.plans import Pass

logger = logging.getLogger("recallplan")

_OVERSAMPLING = 3  # hits requested for each that a pass needs
_EXACT_UP_TO = 10_000  # records; below this, MongoDB advises against an approximate search
_HAS_LATER_VECTORS = {"passages": {"$gt": 1}}


@dataclass(frozen=True, slots=True)
class Shortlists:
    """Each method returns a query for the records to rank, or None if all must be ranked.

    A shortlist is an index's hits, and every record written after the last that it is trusted with.
    """

    probe: LagProbe
    needed: Sequence[Index]
    trusted: Mapping[Index, int]  # a sequence number for each needed index that can be used
    records: int  # how many the search may see
    visible: Filter = Filter()  # a viewer's filter

    @classmethod
    def of(cls, indexes: SearchIndexes, tenant: str, summary: TenantSummary) -> Steps["Shortlists"]:
        probe = LagProbe(indexes, RecordReader(indexes.driver, tenant), summary)
        needed = needed_indexes(summary.most_passages)
        usable = yield from indexes.usable(needed, summary.dimensions)
        return cls(probe, needed, (yield from probe.trusted(usable)), summary.records)

    @property
    def complete(self) -> bool:
        """Whether the nodes can serve both text and vector passes."""
        return len(self.trusted) == len(self.needed) and not self.probe.indexes.nodes.paused

    def by_words(
        self, reader: RecordReader, asked: Pass, terms: Sequence[str]
    ) -> Steps[Document | None]:
        if WORDS not in self.trusted:
            return None
        holders = holding_any(terms)
        stage = stages.text_search(WORDS.name, "terms", terms, self._pushed(WORDS, asked))
        # The limit keeps a filter that the nodes cannot test from using up their time.
        search: Pipeline = [stage, {"$limit": stages.MOST_CANDIDATES}]
        ids = yield from self._ask(reader, asked, WORDS, search, holders)
        return None if ids is None else all_of(holders, self._with_later_writes(ids, [WORDS]))

    def by_meaning(
        self, reader: RecordReader, asked: Pass, vector: Vectors
    ) -> Steps[Document | None]:
        indexes = [index for index in self.needed if index != WORDS]
        # A vector of zeros has no cosine, and search nodes refuse it.
        if not (indexes and self.trusted.keys() >= set(indexes) and vector.any()):
            return None
        packed, exact = query_vector(vector), self.records <= _EXACT_UP_TO
        shortlist = []
        for index, eligible in zip(indexes, (HAS_VECTORS, _HAS_LATER_VECTORS), strict=False):
            # One record's passages can fill many of the results.
            limit = asked.limit * (_OVERSAMPLING if index == VECTORS else _OVERSAMPLING**2)
            pushed = self._pushed(index, asked)
            stage = stages.vector_search(index.name, "vector", packed, limit, pushed, exact=exact)
            if (ids := (yield from self._ask(reader, asked, index, [stage], eligible))) is None:
                return None
            shortlist += ids
        return self._with_later_writes(shortlist, indexes)

    def _ask(
        self, reader: RecordReader, asked: Pass, index: Index, search: Pipeline, eligible: Document
    ) -> Steps[list[str] | None]:
        """The ids of the hits that pass the whole filter, among the writes trusted to `index`."""
        wanted = reader.matching(asked.filter, eligible, self._earlier_writes(index))
        if index == LATER_VECTORS:  # a passage lacks the fields to test a whole filter on
            hits = yield from self._hits(index, [*search, {"$match": {"tenant": reader.tenant}}])
            if hits:
                owners = reader.among((yield from record_ids(reader, hits)))
                hits = yield from reader.ids(all_of(wanted, owners), len(hits))
        else:
            limit = {"$limit": _OVERSAMPLING * asked.limit}
            hits = yield from self._hits(index, [*search, {"$match": wanted}, limit])
        if hits is None or len(hits) >= asked.limit:
            return hits
        # Accept too few hits only if no other record matches the filter.
        if not (yield from reader.ids(all_of(wanted, {"id": {"$nin": hits}}), 1)):
            return hits
        if not hits:
            self.probe.indexes.doubt()
        return None

    def _hits(self, index: Index, pipeline: Pipeline) -> Steps[list[str] | None]:
        try:
            found = yield from self.probe.indexes.query(index, [*pipeline, ONLY_IDS])
        except NodesUnavailableError:
            return None
        except RefusedError as error:
            # A bad query and a broken index get the same code. A trivial query tells them apart.
            if (yield from self.probe.look_up(index, [0])) is not None:
                logger.warning("the search nodes refused one query: %s", error)
            return None
        return list({document["id"] for document in found})

    def _pushed(self, index: Index, asked: Pass) -> Document:
        """The conditions that the nodes test. The server tests all of them again."""
        tenant = {"tenant": {"$in": [self.probe.reader.tenant]}}
        asked_for = translated(self.visible & asked.filter, _pushable)
        if index == LATER_VECTORS:  # only a record's last passage has a sequence number
            return on_passages(stages.within_budget(all_of(tenant, asked_for)))
        return stages.within_budget(all_of(tenant, self._earlier_writes(index), asked_for))

    def _earlier_writes(self, index: Index) -> Document:
        return {"sequence": {"$lte": self.trusted[index]}}

    def _with_later_writes(self, ids: Sequence[str], indexes: Sequence[Index]) -> Document:
        reader, trusted = self.probe.reader, min(self.trusted[index] for index in indexes)
        return {"$or": [reader.among(ids), {"tenant": reader.tenant, "sequence": {"$gt": trusted}}]}


def _pushable(condition: Condition) -> Document:
    field, *keys = condition.path.split(".")
    if field in ACCESS_NAMES:
        return _on_access_tags(condition)
    if not keys:
        return stages.pushable(field, condition) if field in (*LABEL_FIELDS, "time") else {}
    path, operator, operands = path_tag(keys), condition.operator, condition.operands
    if operator == "$exists":
        return {"tags": {"$in" if operands[0] else "$nin": [path]}}
    if operator in ORDERINGS:  # `$vectorSearch` could meet each bound of a range with another tag
        return {"tags": {"$in": [path]}}
    if None in operands:
        return {}
    tags = tuple(value_tag(path, each) for each in operands)
    return stages.pushable("tags", Condition("tags", operator, tags))


def _on_access_tags(condition: Condition) -> Document:
    field, operator, values = condition.path, condition.operator, set(condition.operands)
    if operator not in ("$eq", "$in", "$ne", "$nin"):
        return {}
    if field == VISIBILITY.name and None in values:  # a public record has none of the others' tags
        operator = "$nin" if operator in ("$eq", "$in") else "$in"
        values = {each for each in VISIBILITY.choices if each != PUBLIC and each not in values}
    if None in values:
        return {}
    tags = tuple(sorted(access_tag(field, str(each)) for each in values))
    return stages.pushable("tags", Condition("tags", operator, tags))
