"""Answers passes on the server, for a tenant that is not held in this process."""

import heapq
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np

from executors.bm25 import TermStatistics
from executors.drivers.steps import Deadline, Steps, apart, call, gather, limited
from executors.errors import ModelError, StoreError
from executors.stores.index.tenant import TenantIndex, Version
from executors.stores.mongo import pipelines
from executors.stores.mongo.documents import packed_vectors
from executors.stores.mongo.driver import Document
from executors.stores.mongo.reader import RecordReader
from executors.stores.mongo.search.shortlists import Shortlists
from executors.stores.mongo.summary import TenantSummary
from executors.stores.results import PassResult
from executors.stores.rows import Row
from executors.stores.table.records import unpacked
from executors.vectors import Vectors
from planner.catalog import Catalog, PassKind
from planner.plans import Pass
from planner.text.tokenizer import terms
from planner.visibility import Viewer

_MODEL_CHANGED = "reembed changed the store's model during the search"
_VECTOR_FIELDS = dict.fromkeys(("id", "time", "position", "sequence", "vector", "later_vectors"), 1)


@dataclass(frozen=True, slots=True)
class ServerView:
    """A `View` that mongod answers. Search nodes only shortlist records, and never order them."""

    reader: RecordReader
    version: Version
    has_state: bool
    summary: TenantSummary
    compares_vectors: bool  # whether the server can compute cosines
    shortlists: Shortlists

    @property
    def catalog(self) -> Catalog:
        return self.summary.catalog

    def seen_by(self, viewer: Viewer, summary: TenantSummary) -> "ServerView":
        """This view without the hidden records. `summary` is that of the others."""
        shortlists = replace(self.shortlists, records=summary.records, visible=viewer.filter)
        reader = self.reader.only(viewer.filter)
        return replace(self, reader=reader, summary=summary, shortlists=shortlists)

    def run(
        self,
        passes: Sequence[Pass],
        vectors: Mapping[str, Vectors],
        as_of: datetime | None,
        timeout: float | None,
    ) -> Steps[list[PassResult | Exception]]:
        deadline = Deadline(timeout)
        timed = replace(self, reader=replace(self.reader, timeout=timeout))
        wanted = [t for each in passes if each.kind is PassKind.TEXT for t in terms(each.query)]
        try:
            counts = yield from limited(self.summary.frequencies(timed.reader, wanted), timeout)
        except (StoreError, TimeoutError) as error:
            return [error] * len(passes)
        branches = [apart(timed._answer(each, counts, vectors, as_of)) for each in passes]
        return (yield from gather(branches, deadline.remaining, threads=True))

    def _answer(
        self,
        asked: Pass,
        frequencies: Mapping[str, int],
        vectors: Mapping[str, Vectors],
        as_of: datetime | None,
    ) -> Steps[PassResult]:
        query = self.reader.matching(asked.filter)
        match asked.kind:
            case PassKind.TEXT:
                found = yield from self._by_words(asked, frequencies)
            case PassKind.VECTOR:
                found = yield from self._by_meaning(asked, vectors[asked.query])
            case PassKind.NEWEST | PassKind.OLDEST:
                newest = asked.kind is PassKind.NEWEST
                pipeline = pipelines.by_time(query, asked.limit, newest=newest)
                found = _found((yield from self.reader.rows(pipeline)))
            case PassKind.TITLE:
                pipeline = pipelines.by_title(query, asked.targets, asked.limit)
                found = _found((yield from self.reader.rows(pipeline)))
            case PassKind.NEIGHBOURS:
                found = _found((yield from self._neighbours(asked)))
        current = yield from self._current(list(map(unpacked, found.records)), as_of)
        return found._replace(current=dict(enumerate(current)))

    def _current(self, rows: list[Row], as_of: datetime | None) -> Steps[list[Row]]:
        """The records that may supersede `rows`, and those that may supersede these in turn."""
        reader, summary = self.reader, self.summary
        found: dict[str, Row] = {}
        while rows:
            latest: list[Row] = []
            if keyed := [row for row in rows if row.key]:
                by_key = pipelines.current(reader.scope, keyed, as_of, scoped=summary.key_scopes)
                latest = yield from reader.rows(by_key)
            found |= {row.id: row for row in latest}
            if not summary.replacements:
                break
            ids = list({row.id for row in (*rows, *latest)})
            replacing = yield from reader.rows(pipelines.replacing(reader.scope, ids, as_of))
            rows = [row for row in replacing if row.key and row.id not in found]
            found |= {row.id: row for row in replacing}
        return list(found.values())

    def _by_words(self, asked: Pass, counts: Mapping[str, int]) -> Steps[PassResult]:
        frequencies = {term: counts[term] for term in terms(asked.query)}
        mean_length = self.summary.length / max(self.summary.records, 1)
        statistics = TermStatistics(self.summary.records, mean_length, frequencies)
        rarest_first = sorted(filter(frequencies.get, frequencies), key=frequencies.__getitem__)
        rows: list[Row] = []
        shortlist: Document | None = {} if self.shortlists.complete else None
        if rarest_first:
            shortlist = yield from self.shortlists.by_words(self.reader, asked, rarest_first)
            holders = pipelines.holding_any(rarest_first)
            query = self.reader.matching(asked.filter, shortlist or holders)
            rows = yield from self.reader.rows(pipelines.by_words(query, statistics, asked.limit))
        return _found(rows, shortlist)._replace(statistics=statistics)

    def _by_meaning(self, asked: Pass, vector: Vectors) -> Steps[PassResult]:
        shortlist = yield from self.shortlists.by_meaning(self.reader, asked, vector)
        query = self.reader.matching(asked.filter, pipelines.HAS_VECTORS, shortlist or {})
        if self.compares_vectors:
            rows = yield from self.reader.rows(pipelines.by_meaning(query, vector, asked.limit))
        else:
            rows = yield from self._by_local_cosine(query, vector, asked.limit)
        if not all(row.vectors for row in rows):
            raise ModelError(_MODEL_CHANGED)
        return _found(rows, shortlist)._replace(query_vector=vector)

    def _by_local_cosine(self, query: Document, vector: Vectors, limit: int) -> Steps[list[Row]]:
        """Compute the cosines in this process, a page at a time so that memory stays bounded."""
        best: list[tuple[float, int, int, str]] = []

        def take(page: list[Document]) -> None:
            scored = ((_cosine(d, vector), int(d["time"]), d["position"], d["id"]) for d in page)
            best[:] = heapq.nlargest(limit, (*best, *scored))

        yield from self.reader.scan(query, _VECTOR_FIELDS, take)
        ranks = {id: rank for rank, (*_, id) in enumerate(best)}
        rows = yield from self.reader.with_ids(list(ranks))
        return sorted(rows, key=lambda row: ranks[row.id])

    def _neighbours(self, asked: Pass) -> Steps[list[Row]]:
        """Fetch the records around each target. A temporary index orders and filters them."""
        reader = self.reader
        threaded = reader.among(asked.targets) | {"thread": {"$exists": True}}
        anchors = yield from reader.rows([{"$match": threaded}])
        rows = list(anchors)
        for pipeline in pipelines.around(reader.scope, anchors if asked.reach else (), asked.reach):
            rows += yield from reader.rows(pipeline)
        by_id = {row.id: row for row in rows}  # the index returns rows without their vectors
        index = TenantIndex(self.summary.version)
        if rows:
            yield from call(index.load, list(by_id.values()))
        return [by_id[unpacked(each).id] for each in index.run([asked], {}, None)[0].records]


def _found(rows: Sequence[Row], shortlist: Document | None = None) -> PassResult:
    return PassResult(rows, "server" if shortlist is None else "search")


def _cosine(document: Document, vector: Vectors) -> float:
    if "vector" not in document:
        raise ModelError(_MODEL_CHANGED)
    passages = np.frombuffer(packed_vectors(document), "<f4").reshape(-1, len(vector))
    return float((passages @ vector).max())
