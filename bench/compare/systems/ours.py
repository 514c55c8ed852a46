"""recallplan, through its public interface, with the result cache off."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC
from functools import cache, partial
from itertools import islice
from typing import Any

from bench.compare.processes import isolated
from bench.compare.queries import K, Opener, Query, Searcher
from bench.compare.revisions import CURRENT, Revision
from bench.compare.systems.records import Tenants
from executors.drivers.steps import run
from executors.stores.results import PassResult
from executors.stores.table.records import unpacked
from executors.vectors import Vectors
from planner import Filter, Pass, PassKind, Settings
from planner.request import DEFAULT_TENANT, SearchOptions
from retrieval import Embedder, Memory, Response
from retrieval.embedding.models import DEFAULT_MODEL, Model
from retrieval.evaluation.cached_model import CachedModel, default_cache_folder
from retrieval.memory import operations_of

FILE = "memory.db"
ONLY = DEFAULT_TENANT  # the tenant of a store that has one
PASS_DEPTH = Settings().pass_depth

_FILL_BATCH = 5000


class QueryVectors(dict[str, Vectors]):
    """The vectors of our queries. One that is missing is fetched on the clock, to our cost."""

    def __missing__(self, text: str) -> Vectors:
        self[text] = model().queries([text])[0]
        return self[text]

    def look_up(self, texts: list[str]) -> list[Vectors]:
        return [self[text] for text in texts]

    @property
    def embedder(self) -> Embedder:
        return Embedder(DEFAULT_MODEL, _refuse_documents, self.look_up)


@cache
def model() -> CachedModel:
    """The default model, which is loaded only for a text that is not in the cache on disk."""
    default = Model.of(DEFAULT_MODEL)
    assert default
    return CachedModel(default, default_cache_folder())


def fill(store: Any, tenants: Tenants, revision: Revision = CURRENT) -> None:
    """Add records that bring their vectors."""
    embedder = model().embedder
    assert isinstance(embedder, Embedder)
    with _memory(revision, store, embedder) as memory:
        for tenant, records in tenants.items():
            remaining = iter(records)
            while batch := list(islice(remaining, _FILL_BATCH)):
                memory.for_tenant(tenant).add_many(batch)


def rehearse(store: Any, queries: Sequence[Query], revision: Revision = CURRENT) -> QueryVectors:
    """Find the rewordings that the planner embeds, in a process whose caches die with it."""
    return isolated(_gather_vectors, store, queries, revision)


def open_memory(store: Any, vectors: QueryVectors, settings: Settings | None = None) -> Memory:
    return _memory(CURRENT, store, vectors.embedder, settings)


@contextmanager
def opened(store: Any, vectors: QueryVectors, revision: Revision = CURRENT) -> Iterator[Searcher]:
    with _memory(revision, store, vectors.embedder) as memory:
        yield partial(search, memory)


def prepare(store: Any, queries: Sequence[Query], revision: Revision) -> Opener:
    """A revision as a contender, with the vectors that it will need for these queries."""
    return partial(opened, store, rehearse(store, queries, revision), revision)


def search(memory: Memory, query: Query) -> list[str]:
    return ids(respond(memory, query))


def respond(memory: Memory, query: Query) -> Response:
    tenant = memory.for_tenant(query.tenant) if query.tenant else memory
    return tenant.search(query.text, **options(query))


def options(query: Query) -> SearchOptions:
    return {"k": K, "mode": "auto", "now": query.now, "where": _where(query)}


def ids(response: Response) -> list[str]:
    if response.degraded:  # a pass that fails is quick, and must not pass for a fast search
        raise RuntimeError(response.degraded)
    return [hit.id for hit in response.hits]


def single_pass(memory: Memory, kind: PassKind) -> Searcher:
    """One pass by itself, as a search runs it: on the same index and to the same depth."""
    view = run(operations_of(memory).backend.store.view(memory.tenant))

    def search_once(query: Query) -> list[str]:
        where = Filter.parse(_where(query), UTC)
        asked = Pass(kind=kind, query=query.text, limit=PASS_DEPTH, tenant=ONLY, filter=where)
        vectors = {query.text: query.vector} if kind is PassKind.VECTOR else {}
        (found,) = run(view.run([asked], vectors, None, None))
        if not isinstance(found, PassResult):
            raise found
        return [unpacked(record).id for record in found.records]

    return search_once


def _memory(
    revision: Revision, store: Any, embedder: Embedder, settings: Settings | None = None
) -> Memory:
    package = revision.load("retrieval")
    its_embedder = package.Embedder(embedder.name, embedder.documents, embedder.queries)
    memory: Memory = package.Memory(store, embedder=its_embedder, settings=settings, cache=False)
    return memory


def _where(query: Query) -> dict[str, Any] | None:
    if query.buckets is None:
        return None
    return {"metadata.bucket": {"$gte": query.buckets.start, "$lt": query.buckets.stop}}


def _gather_vectors(store: Any, queries: Sequence[Query], revision: Revision) -> QueryVectors:
    vectors = QueryVectors()
    with opened(store, vectors, revision) as ask:
        for query in queries:
            ask(query)
    return vectors


def _refuse_documents(texts: list[str]) -> Vectors:
    raise RuntimeError(f"{len(texts)} records were to be embedded, though all have vectors")
