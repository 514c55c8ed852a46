"""The graph's write hooks: a record's names are removed when it changes or is deleted.

The names go first, so a crash in between loses only what the next `extract` finds again.

Another client may extract during the write. It checks its records afterwards, and the writer checks
every record if an extraction has been stored meanwhile. Whichever is later sees the other's write.
"""

from collections.abc import Iterable
from typing import TypeVar

from executors.drivers.steps import Steps, call
from executors.stores.base import Rows, batched
from executors.stores.rows import Row
from planner.filters import Filter
from retrieval.backend.tenant_store import BATCH, TenantStore
from retrieval.kinds.graph.index import EdgeIndex
from retrieval.kinds.graph.mentions import fingerprint
from retrieval.kinds.graph.repository import GraphRepository

T = TypeVar("T")


def rewriting(store: TenantStore, rows: Rows, write: Steps[T]) -> Steps[T]:
    graph = GraphRepository.of(store)
    if extraction := (yield from graph.last_extraction()):
        yield from graph.uncite((yield from call(_changed, (yield from graph.index()), rows)))
    return (yield from _checked(graph, extraction, write))


def deleting(store: TenantStore, where: Filter, write: Steps[int]) -> Steps[int]:
    graph = GraphRepository.of(store)
    if extraction := (yield from graph.last_extraction()):
        yield from store.for_each_page(lambda page: graph.uncite([row.id for row in page]), where)
    return (yield from _checked(graph, extraction, write))


def first_written(store: TenantStore) -> Steps[None]:
    graph = GraphRepository.of(store)
    yield from remove_stale(graph, (yield from graph.index()).records())


def remove_stale(graph: GraphRepository, ids: Iterable[str]) -> Steps[None]:
    """Remove the names of those of these records that have changed or been deleted."""
    for batch in batched(ids, BATCH):
        index, rows = (yield from graph.index()), (yield from graph.with_ids(batch))
        deleted = set(batch).difference(row.id for row in rows)
        yield from graph.uncite([*deleted, *(yield from call(_changed, index, rows))])


def _checked(graph: GraphRepository, extraction: str | None, write: Steps[T]) -> Steps[T]:
    result = yield from write
    if extraction != (yield from graph.last_extraction()):
        yield from first_written(graph)
    return result


def _changed(index: EdgeIndex, rows: Iterable[Row]) -> list[str]:
    return [row.id for row in rows if (read := index.read_as(row.id)) and read != fingerprint(row)]
