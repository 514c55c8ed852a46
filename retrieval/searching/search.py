"""Joins a request to a store: takes a view of the tenant, plans, embeds, and runs the rounds."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

from executors.cache import CacheSlot, Meaning
from executors.drivers.steps import Deadline, Steps, gather, limited
from executors.errors import DeadlineError
from executors.model_steps import ModelSteps
from executors.response import Response
from executors.rounds import search, timed
from executors.stores.base import View
from executors.stores.results import PassResult
from executors.trace import Trace
from executors.vectors import Vectors
from planner.build import hinted_plan
from planner.catalog import PassKind
from planner.errors import InputError
from planner.filters import Filter
from planner.frozen import altered
from planner.plans import Pass, Plan
from planner.request import Request
from planner.signature import canonical, paraphrase_guard
from retrieval.backend import TenantStore
from retrieval.embedding.vectoriser import Vectoriser
from retrieval.searching.routing import filtered_safely, hints_for

_QUESTION_BATCH = 128  # whose query vectors all fit among those that are kept


class Search:
    """A request, bound to the view that will answer it."""

    def __init__(
        self,
        store: TenantStore,
        vectoriser: Vectoriser,
        view: View,
        request: Request,
        vector: Vectors | None,
        deadline: Deadline,
    ) -> None:
        self.deadline = deadline
        self._store, self._backend, self.view = store, store.backend, view
        self.request = filtered_safely(request, view.catalog, store.backend.kinds)
        self.vector = vector  # the caller's, which then stands for every query
        self._vectoriser = vectoriser  # that of the view, though `reembed` may give us another
        self._plan: Plan | None = None
        self._trace = Trace()
        self._has_unread_query = False

    @classmethod
    def prepare(
        cls, store: TenantStore, request: Request, vector: Vectors | None
    ) -> Steps["Search"]:
        backend = store.backend
        if request.rerank and not backend.models.reranker:
            raise InputError("rerank=True needs a reranker: pass reranker= to Memory")
        deadline = Deadline(request.timeout)
        yield from limited(backend.ready(), deadline.remaining)
        if filters := (yield from _filters_of(store, request)):
            request = altered(request, **filters)
        vectoriser = backend.vectoriser
        viewing = vectoriser.view(store.tenant, store.viewer, has_vector=vector is not None)
        view = yield from limited(viewing, deadline.remaining)
        if vector is not None:
            yield from vectoriser.check(len(vector), claim=False)
        return cls(store, vectoriser, view, request, vector, deadline)

    def of(self, request: Request) -> "Search":
        """Another request on the same view."""
        return Search(
            self._store, self._vectoriser, self.view, request, None, Deadline(request.timeout)
        )

    def run_from_now(self) -> Steps[Response]:
        self.deadline = Deadline(self.request.timeout)
        return self.run()

    def planned(self) -> Steps[Plan]:
        """Made when first needed, which for a cache hit is never."""
        if self._plan is None:
            backend, request, catalog = self._backend, self.request, self.view.catalog
            if self.vector is None and self._vectoriser.model is None:
                catalog = catalog.without(PassKind.VECTOR)
            planner = partial(hinted_plan, request, catalog, backend.settings)
            hints = yield from hints_for(self._store, request, self.view)
            self._plan = planner(hints)
            steps = ModelSteps(backend.models, self.deadline, self._trace)
            if opinion := (yield from steps.classify(self._plan)):
                self._plan = planner(replace(hints, question_class=opinion))
        return self._plan

    def run(self) -> Steps[Response]:
        return timed(self._fresh() if self._backend.cache is None else self._through_cache())

    def run_round(
        self, passes: Sequence[Pass], timeout: float | None
    ) -> Steps[list[PassResult | Exception]]:
        by_vector = [each for each in passes if each.kind is PassKind.VECTOR]
        if timeout is None or not by_vector:
            return (yield from self._run(passes))
        # Side by side, so that a slow model cannot cost the other passes their time.
        groups = (by_vector, [each for each in passes if each not in by_vector])
        answers = yield from gather([self._run(group) for group in groups], timeout, threads=True)
        results: dict[Pass, PassResult | Exception] = {}
        for group, answer in zip(groups, answers, strict=True):
            if isinstance(answer, DeadlineError):
                results |= dict.fromkeys(group, answer)
            elif isinstance(answer, Exception):
                raise answer
            else:
                results.update(zip(group, answer, strict=True))
        return [results[each] for each in passes]

    def _run(self, passes: Sequence[Pass]) -> Steps[list[PassResult | Exception]]:
        vectors = yield from self._vectors(vector_queries(passes))
        as_of = self.request.as_of
        results = yield from self.view.run(passes, vectors, as_of, self.deadline.remaining)
        if self.vector is None and vectors:
            results = list(map(self._screened, results))
        return results

    def _screened(self, result: PassResult | Exception) -> PassResult | Exception:
        """Text that the model cannot read is no evidence, in a query or in a record."""
        model = self._vectoriser.model
        if isinstance(result, Exception) or result.query_vector is None:
            return result
        if model is None:
            return result
        if model.reads is None or result.query_vector.any():
            return result._replace(reads=model.reads, unrelated=self._vectoriser.unrelated)
        self._has_unread_query = True
        return result._replace(records=(), rows=(), current={}, query_vector=None)

    def _through_cache(self) -> Steps[Response]:
        backend, request = self._backend, self.request
        assert backend.cache
        given = None if self.vector is None else self.vector.tobytes().hex()
        # Two of a viewer's filters can resolve to the same ids, but each has its own notes.
        asked = self._store.viewer and (str(request.where), str(request.prefer))
        version = (backend.token, self.view.version, self._store.viewer, asked, given)
        slot = CacheSlot(
            backend.cache, request.tenant, canonical(request, backend.settings), version
        )
        if response := slot.get():
            return response
        if request.timeout is not None:  # it cannot wait for a search that has longer
            return (yield from self._fill(slot))
        # Identical searches wait for the first, and find its response unless that was degraded.
        return (yield from backend.locks.single_flight(slot.key, self._fill(slot)))

    def _fill(self, slot: CacheSlot) -> Steps[Response]:
        if response := slot.get():
            return response
        meaning = None
        # With a timeout, waiting for the model here would leave the text passes no time.
        if slot.takes_paraphrases and self.vector is None and self.request.timeout is None:
            meaning = yield from self._meaning()
            if meaning and (response := slot.get_alike(meaning)):
                return response
        return slot.put((yield from self._fresh()), meaning)

    def _meaning(self) -> Steps[Meaning | None]:
        """From the vectors that the first round needs anyway."""
        planned = yield from self.planned()
        reading = planned.reading
        vectors = yield from self._vectors(vector_queries(planned.passes))
        if reading.topic not in vectors:
            return None
        guard = paraphrase_guard(self.request, reading, self._backend.settings)
        return Meaning(guard, reading.terms, vectors[reading.topic])

    def _fresh(self) -> Steps[Response]:
        backend, planned = self._backend, (yield from self.planned())
        response = yield from search(
            planned, self.run_round, self.deadline, self._trace, backend.models
        )
        if self._store.viewer and any(hit.replaces for hit in response.hits):
            response = yield from self._without_hidden_ids(response)
        by_meaning = self._vectoriser.model or self.vector is not None
        if by_meaning and self._vectoriser.generation.unfinished:
            cause = "reembed has not finished, so some records are found by their words only"
            return altered(response, degraded="; ".join(filter(None, (response.degraded, cause))))
        if self._vectoriser.model and PassKind.VECTOR not in self.view.catalog.passes:
            note = "no record of the tenant has a vector, so only words were searched"
            return altered(response, notes=(*response.notes, note))
        if self._has_unread_query:
            note = "the embedding model cannot read a query, so only its words were searched"
            return altered(response, notes=(*response.notes, note))
        return response

    def _without_hidden_ids(self, response: Response) -> Steps[Response]:
        named = {id for hit in response.hits for id in hit.replaces}
        shown = (yield from self._store.visible_ids(named)).__contains__
        hits = (altered(hit, replaces=tuple(filter(shown, hit.replaces))) for hit in response.hits)
        return altered(response, hits=tuple(hits))

    def _vectors(self, queries: Sequence[str]) -> Steps[dict[str, Vectors]]:
        if self.vector is not None:
            return dict.fromkeys(queries, self.vector)
        return (yield from self._vectoriser.for_queries(queries))


def search_each(store: TenantStore, asked: Iterable[Request]) -> Steps[list[Response]]:
    """On one view, and with the questions embedded in batches."""
    if not (requests := list(asked)):
        return []
    filters = yield from _filters_of(store, requests[0])  # the requests share their options
    first = yield from Search.prepare(store, altered(requests[0], **filters), None)
    responses = []
    for start in range(0, len(requests), _QUESTION_BATCH):
        searches, queries = [], []
        for request in requests[start : start + _QUESTION_BATCH]:
            searches.append(first.of(altered(request, **filters)))
            queries += vector_queries((yield from searches[-1].planned()).passes)
        yield from store.backend.vectoriser.for_queries(queries)
        for each in searches:
            responses.append((yield from each.run_from_now()))
    return responses


def _filters_of(store: TenantStore, request: Request) -> Steps[dict[str, Filter]]:
    """Those of the request's filters that may have to be read anew for the store's viewer."""
    filters = {}
    for name in ("where", "prefer") if store.viewer else ():
        if where := getattr(request, name):
            filters[name] = yield from store.read_filter(where)
    return filters


def vector_queries(passes: Sequence[Pass]) -> list[str]:
    return [each.query for each in passes if each.kind is PassKind.VECTOR]
