"""Answers passes from an existing collection, with the best indexes and stages available."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence

from executors.drivers.steps import Deadline, Steps
from executors.errors import StoreError
from executors.records import Answer
from executors.stores.mongo.driver import Document, MongoCollection, Pipeline, RefusedError
from executors.stores.mongo.existing.capabilities import (
    Capabilities,
    SearchIndex,
    probe_capabilities,
)
from executors.stores.mongo.existing.layout import SCORE, Layout, object_ids
from executors.stores.mongo.filters import all_of, translated
from executors.stores.mongo.search import stages
from executors.stores.mongo.search.indexes import RECHECK_SECONDS
from executors.vectors import Vectors, unit_rows
from planner.catalog import Catalog, PassKind
from planner.errors import InputError
from planner.filters import Condition
from planner.plans import Pass

_OVERFETCH = 3  # vector search fetches this many times the pass's limit
_RANK_CONSTANT = 60  # as in `$rankFusion`
_LONGEST_QUERY = 1000  # characters; in some scripts each is a clause, and `$search` allows 1,024
# `$text` would read these as a phrase, a negation, an escape, and the end of the query.
_TEXT_SYNTAX = re.compile(r'["\-\\\0]')


class CollectionPasses:
    def __init__(
        self, collection: MongoCollection, layout: Layout, embed: Callable[[str], Steps[Vectors]]
    ) -> None:
        self._collection, self._layout, self._embed = collection, layout, embed
        self._known: tuple[Capabilities, Deadline] | None = None

    def catalog(self) -> Steps[Catalog]:
        features = yield from self._capabilities()
        # A pass that cannot run for now stays in the plan, so that the response says so.
        possible = {
            PassKind.TEXT: features.words or features.text_index or "words" in features.unavailable,
            PassKind.VECTOR: self._layout.vector,
            PassKind.NEWEST: features.dated,
            PassKind.OLDEST: features.dated,
        }
        return Catalog(passes=[kind for kind in possible if possible[kind]])

    def run(self, asked: Pass) -> Steps[Answer]:
        features = yield from self._capabilities()
        try:
            answer = yield from self._answer(asked, features)
        except RefusedError:
            if (fresh := (yield from self._capabilities(refresh=True))) == features:
                raise
            return (yield from self._answer(asked, fresh))
        # A search index that has been dropped finds nothing, and gives no error.
        may_be_dropped = not answer and (features.words or features.vectors)
        if may_be_dropped and (fresh := (yield from self._capabilities(refresh=True))) != features:
            return (yield from self._answer(asked, fresh))
        return answer

    def _capabilities(self, *, refresh: bool = False) -> Steps[Capabilities]:
        """Probed once and cached. While an index is unavailable, the cache expires."""
        known = self._known
        if known and not refresh and known[1].remaining != 0:
            return known[0]
        features = yield from probe_capabilities(self._collection, self._layout)
        if not (features.words or features.vectors or features.text_index):
            self._known = None
            name, text = self._collection.name, self._layout.text
            reasons = [*features.unavailable.values(), "it has no search, vector or text index"]
            raise StoreError(f"cannot search {name} by {text!r}: {reasons[0]}")
        incomplete = features.unavailable or (self._layout.vector and not features.vectors)
        self._known = features, Deadline(RECHECK_SECONDS if incomplete else None)
        return features

    def _answer(self, asked: Pass, features: Capabilities) -> Steps[Answer]:
        layout = self._layout
        query = layout.query(asked)
        if asked.kind is PassKind.TEXT:
            return (yield from self._by_words(asked, features, query))
        if asked.kind is PassKind.VECTOR:
            return (yield from self._by_meaning(asked, features, query))
        if asked.kind not in (PassKind.NEWEST, PassKind.OLDEST) or not layout.time:
            raise InputError(f"cannot run a {asked.kind} pass here: plan with catalog()")
        pipeline: Pipeline = [
            {"$match": all_of(query, {layout.time: {"$type": "date"}})},
            {"$sort": {layout.time: -1 if asked.kind is PassKind.NEWEST else 1}},
            {"$limit": asked.limit},
        ]
        found = yield from self._run(pipeline)
        return Answer(map(layout.candidate, found), "$sort")

    def _by_words(self, asked: Pass, features: Capabilities, query: Document) -> Steps[Answer]:
        outage = features.unavailable.get("words")
        if features.words:
            path, score = "$search", "searchScore"
            pipeline = self._words_pipeline(asked, features, features.words, query)
        elif features.text_index:
            path, score = "$text", "textScore"
            pipeline = [
                {"$match": {"$text": {"$search": _TEXT_SYNTAX.sub(" ", asked.query)}, **query}},
                {"$sort": {SCORE: {"$meta": score}}},
                {"$limit": asked.limit},
            ]
        else:
            return Answer([], "", f"vectors only: {outage or 'the text has no index'}")
        found = yield from self._run([*pipeline, {"$set": {SCORE: {"$meta": score}}}])
        candidates = (self._layout.candidate(each, each[SCORE]) for each in found)
        return Answer(candidates, path, outage and f"used $text: {outage}")

    def _by_meaning(self, asked: Pass, features: Capabilities, query: Document) -> Steps[Answer]:
        path = self._layout.vector
        if not features.vectors or not path:
            why = features.unavailable.get("vectors", f"there is no vector index on {path!r}")
            return Answer([], "", f"text only: {why}")
        index, vector = features.vectors.name, (yield from self._embed(asked.query))
        pushed, complete = self._pushed(asked, features, features.vectors)

        def nearest(among: int) -> Pipeline:
            stage = stages.vector_search(index, path, vector.tolist(), among, pushed, exact=False)
            return [stage, {"$match": query}, {"$limit": asked.limit}]

        usual = nearest(_OVERFETCH * asked.limit)
        by_words = features.words and self._words_pipeline(asked, features, features.words, query)
        if by_words and features.fusion and complete:
            fused = stages.fusion(features.fusion, by_words, usual)
            found = yield from self._run([fused, {"$limit": asked.limit}])
            return self._with_cosines(found, vector, features.fusion)
        found, degraded = (yield from self._run(usual)), None
        if not complete and len(found) < asked.limit:  # filtered after the index's limit
            found = yield from self._run(nearest(stages.MOST_CANDIDATES))
            if len(found) < asked.limit and (yield from self._has_more(query, path, len(found))):
                degraded = f"the index {index} may have missed some: it lacks a filter's fields"
        if not by_words:
            return self._with_cosines(found, vector, "$vectorSearch", degraded)
        found = _fused_by_rank([found, (yield from self._run(by_words))])[: asked.limit]
        return self._with_cosines(found, vector, "client fusion", degraded)

    def _words_pipeline(
        self, asked: Pass, features: Capabilities, index: SearchIndex, query: Document
    ) -> Pipeline:
        words = asked.query[:_LONGEST_QUERY].split()
        pushed, _ = self._pushed(asked, features, index)
        stage = stages.text_search(index.name, self._layout.text, words, pushed)
        return [stage, {"$match": query}, {"$limit": asked.limit}]

    def _pushed(
        self, asked: Pass, features: Capabilities, index: SearchIndex
    ) -> tuple[Document, bool]:
        """The part of the tenant and filter that the index can test, and whether it is all."""
        layout, left_out = self._layout, []

        def push(condition: Condition) -> Document:
            path, is_time = layout.path_of(condition), condition.path == "time"
            able = path and index.filters_on(path, "date" if is_time else "token")
            plain = features.dated if is_time else not object_ids(condition)
            if not (query := stages.pushable(path, condition) if path and able and plain else {}):
                left_out.append(condition)
            return query

        takes_tenant = not layout.tenant or index.filters_on(layout.tenant, "token")
        tenant = layout.of_tenant(asked) if takes_tenant else {}
        return all_of(tenant, translated(asked.filter, push)), takes_tenant and not left_out

    def _has_more(self, query: Document, path: str, than: int) -> Steps[bool]:
        embedded = {"$match": all_of(query, {path: {"$ne": None}})}
        beyond: Pipeline = [embedded, {"$skip": than}, {"$limit": 1}, {"$project": {"_id": 1}}]
        return bool((yield from self._run(beyond)))

    def _with_cosines(
        self, found: Sequence[Document], query: Vectors, path: str, degraded: str | None = None
    ) -> Answer:
        """Unlike a fused score, a cosine says how near a hit is, whichever index found it."""
        candidates = []
        for document in found:
            vector = self._layout.vector_of(document)
            comparable = vector is not None and vector.shape == query.shape
            cosine = float(unit_rows(vector) @ query) if vector is not None and comparable else None
            candidates.append(self._layout.candidate(document, cosine))
        return Answer(candidates, path, degraded)

    def _run(self, pipeline: Pipeline) -> Steps[list[Document]]:
        return self._collection.aggregate(pipeline)


def _fused_by_rank(rankings: Sequence[Sequence[Document]]) -> list[Document]:
    scores: defaultdict[str, float] = defaultdict(float)
    documents = {}
    for ranking in rankings:
        for rank, document in enumerate(ranking, 1):
            documents[id := str(document["_id"])] = document
            scores[id] += 1 / (_RANK_CONSTANT + rank)
    return [documents[id] for id in sorted(scores, key=lambda id: -scores[id])]
