"""Answers passes from an existing collection, by the best means that its server offers."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from executors.drivers.steps import Deadline, Steps
from executors.errors import StoreError
from executors.records import Answer
from executors.stores.mongo.driver import Document, Driver, MongoError, Pipeline
from executors.stores.mongo.existing import pipelines
from executors.stores.mongo.existing.layout import SCORE, Layout, object_ids
from executors.stores.mongo.existing.offer import Offer, SearchIndex, offered
from executors.stores.mongo.filters import all_of, translated
from executors.stores.mongo.search import stages
from executors.stores.mongo.search.indexes import RECHECK_SECONDS
from executors.vectors import Vectors, unit_rows
from planner.catalog import Catalog, PassKind
from planner.errors import InputError
from planner.filters import Condition
from planner.plans import Pass

_SPARE = 3  # nearest documents asked for, for each that a pass wants
_RANK_CONSTANT = 60  # as in `$rankFusion`
_LONGEST_QUERY = 1000  # characters; in some scripts each is a clause, and 1,024 are allowed


class Runner:
    def __init__(
        self, driver: Driver, name: str, layout: Layout, embed: Callable[[str], Steps[Vectors]]
    ) -> None:
        self._driver, self._name, self._layout, self._embed = driver, name, layout, embed
        self._known: tuple[Offer, Deadline] | None = None

    def catalog(self) -> Steps[Catalog]:
        offer = yield from self._offer()
        # A pass that cannot run for now stays in the plan, so that the response says so.
        possible = {
            PassKind.TEXT: offer.words or offer.text_index or "words" in offer.setbacks,
            PassKind.VECTOR: self._layout.vector,
            PassKind.NEWEST: offer.dated,
            PassKind.OLDEST: offer.dated,
        }
        return Catalog(passes=[kind for kind in possible if possible[kind]])

    def run(self, asked: Pass) -> Steps[Answer]:
        offer = yield from self._offer()
        try:
            answer = yield from self._answer(asked, offer)
        except MongoError as error:
            if not error.refused or (fresh := (yield from self._offer(afresh=True))) == offer:
                raise
            return (yield from self._answer(asked, fresh))
        # A search index that has been dropped finds nothing, and gives no error.
        doubtful = not answer and (offer.words or offer.vectors)
        if doubtful and (fresh := (yield from self._offer(afresh=True))) != offer:
            return (yield from self._answer(asked, fresh))
        return answer

    def _offer(self, *, afresh: bool = False) -> Steps[Offer]:
        """Asked for once, and again from time to time while something is lacking."""
        known = self._known
        if known and not afresh and known[1].remaining != 0:
            return known[0]
        offer = yield from offered(self._driver, self._name, self._layout)
        if not (offer.words or offer.vectors or offer.text_index):
            self._known = None
            why = next(iter(offer.setbacks.values()), "it has no search, vector or text index")
            raise StoreError(f"cannot search {self._name} by {self._layout.text!r}: {why}")
        lacking = offer.setbacks or (self._layout.vector and not offer.vectors)
        self._known = offer, Deadline(RECHECK_SECONDS if lacking else None)
        return offer

    def _answer(self, asked: Pass, offer: Offer) -> Steps[Answer]:
        layout = self._layout
        query = layout.query(asked)
        if asked.kind is PassKind.TEXT:
            return (yield from self._by_words(asked, offer, query))
        if asked.kind is PassKind.VECTOR:
            return (yield from self._by_meaning(asked, offer, query))
        if asked.kind not in (PassKind.NEWEST, PassKind.OLDEST) or not layout.time:
            raise InputError(f"cannot run a {asked.kind} pass here: plan with catalog()")
        newest = asked.kind is PassKind.NEWEST
        found = yield from self._run(
            pipelines.by_time(layout.time, query, asked.limit, newest=newest)
        )
        return Answer(map(layout.candidate, found), "$sort")

    def _by_words(self, asked: Pass, offer: Offer, query: Document) -> Steps[Answer]:
        setback = offer.setbacks.get("words")
        if offer.words:
            path, score = "$search", "searchScore"
            pipeline = self._words_pipeline(asked, offer, offer.words, query)
        elif offer.text_index:
            path, score = "$text", "textScore"
            pipeline = pipelines.by_text_index(asked.query, query, asked.limit)
        else:
            return Answer([], "", f"vectors only: {setback or 'the text has no index'}")
        found = yield from self._run(pipelines.scored(pipeline, score))
        candidates = (self._layout.candidate(each, each[SCORE]) for each in found)
        return Answer(candidates, path, setback and f"used $text: {setback}")

    def _by_meaning(self, asked: Pass, offer: Offer, query: Document) -> Steps[Answer]:
        path = self._layout.vector
        if not offer.vectors or not path:
            why = offer.setbacks.get("vectors", f"there is no vector index on {path!r}")
            return Answer([], "", f"text only: {why}")
        index, vector = offer.vectors.name, (yield from self._embed(asked.query))
        pushed, complete = self._pushed(asked, offer, offer.vectors)

        def nearest(among: int) -> Pipeline:
            stage = stages.vector_search(index, path, vector.tolist(), among, pushed, exact=False)
            return pipelines.narrowed(stage, query, asked.limit)

        usual = nearest(_SPARE * asked.limit)
        by_words = offer.words and self._words_pipeline(asked, offer, offer.words, query)
        if by_words and offer.fusion and complete:
            found = yield from self._run(
                pipelines.fused(offer.fusion, by_words, usual, asked.limit)
            )
            return self._with_cosines(found, vector, offer.fusion)
        found, degraded = (yield from self._run(usual)), None
        if not complete and len(found) < asked.limit:  # the filter came after the index's cut
            found = yield from self._run(nearest(stages.MOST_CANDIDATES))
            if len(found) < asked.limit and (yield from self._has_more(query, path, len(found))):
                degraded = f"the index {index} may have missed some: it lacks a filter's fields"
        if not by_words:
            return self._with_cosines(found, vector, "$vectorSearch", degraded)
        found = _fused_by_rank([found, (yield from self._run(by_words))])[: asked.limit]
        return self._with_cosines(found, vector, "client fusion", degraded)

    def _words_pipeline(
        self, asked: Pass, offer: Offer, index: SearchIndex, query: Document
    ) -> Pipeline:
        words = asked.query[:_LONGEST_QUERY].split()
        pushed, _ = self._pushed(asked, offer, index)
        stage = stages.text_search(index.name, self._layout.text, words, pushed)
        return pipelines.narrowed(stage, query, asked.limit)

    def _pushed(self, asked: Pass, offer: Offer, index: SearchIndex) -> tuple[Document, bool]:
        """What of the tenant and the filter the index can test, and whether that is all."""
        layout, left_out = self._layout, []

        def push(condition: Condition) -> Document:
            path, is_time = layout.path_of(condition), condition.path == "time"
            able = path and index.filters_on(path, "date" if is_time else "token")
            plain = offer.dated if is_time else not object_ids(condition)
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
        return self._driver.aggregate(self._driver.collection(self._name), pipeline)


def _fused_by_rank(rankings: Sequence[Sequence[Document]]) -> list[Document]:
    worth: defaultdict[str, float] = defaultdict(float)
    documents = {}
    for ranking in rankings:
        for rank, document in enumerate(ranking, 1):
            documents[id := str(document["_id"])] = document
            worth[id] += 1 / (_RANK_CONSTANT + rank)
    return [documents[id] for id in sorted(worth, key=lambda id: -worth[id])]
