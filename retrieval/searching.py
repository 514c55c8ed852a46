"""Joins a request to a store: takes a view of the tenant, plans, embeds, and runs the rounds."""

from collections.abc import Sequence
from dataclasses import dataclass

from executors.errors import DeadlineError
from executors.found import Found, Vectors
from executors.response import Response
from executors.rounds import search
from executors.steps import Deadline, Steps, limited
from executors.stores.base import View
from planner.build import plan
from planner.catalog import PassKind
from planner.errors import InputError
from planner.plans import Pass, Plan
from planner.request import Request
from retrieval.backend import Backend


@dataclass(frozen=True)
class Search:
    """A planned search, bound to the view that will answer it."""

    backend: Backend
    view: View
    plan: Plan
    vector: Vectors | None  # the caller's, which then stands for every query
    deadline: Deadline

    @classmethod
    def prepare(cls, backend: Backend, request: Request, vector: Vectors | None) -> Steps["Search"]:
        if request.rerank and not backend.reranker:
            raise InputError("rerank=True needs a reranker: pass reranker= to Memory")
        deadline = Deadline(request.timeout)
        store = yield from limited(backend.ready(), deadline.remaining)
        view = yield from limited(store.view(request.tenant), deadline.remaining)
        embeds = vector is not None or backend.vectoriser.model is not None
        catalog = view.catalog if embeds else view.catalog.without(PassKind.VECTOR)
        if vector is not None:
            yield from backend.vectoriser.check(len(vector), claim=False)
        return cls(
            backend, view, plan(request, catalog, settings=backend.settings), vector, deadline
        )

    def run(self) -> Steps[Response]:
        backend = self.backend
        given = None if self.vector is None else self.vector.tobytes().hex()
        return search(
            self.plan,
            self.run_round,
            self.deadline,
            cache=backend.cache,
            version=(backend.token, self.view.version, given),
            reranker=backend.reranker,
            rewriter=backend.rewriter,
        )

    def run_round(
        self, passes: Sequence[Pass], timeout: float | None
    ) -> Steps[list[Found | Exception]]:
        queries = [each.query for each in passes if each.kind is PassKind.VECTOR]
        if self.vector is not None:
            vectors = dict.fromkeys(queries, self.vector)
        else:
            try:
                vectors = yield from limited(self.backend.vectoriser.for_queries(queries), timeout)
            except DeadlineError as late:
                return [late] * len(passes)
        as_of = self.plan.request.as_of
        return (yield from self.view.run(passes, vectors, as_of, self.deadline.remaining))
