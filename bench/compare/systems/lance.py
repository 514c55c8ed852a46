"""LanceDB's hybrid search: full-text and vector search, fused by reciprocal rank."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import lancedb
import numpy as np
import pyarrow as pa
from lancedb.index import FTS, Bitmap, BTree, IvfRq

from bench.compare.queries import K, Query, Searcher
from bench.compare.systems.records import Record, Tenants, spoken

VERSION: str = lancedb.__version__

_TABLE = "records"
_BATCH = 5000


class Effort(NamedTuple):
    """How hard the vector index is searched."""

    probes: int
    refinement: int | None  # times K candidates are scored again from their full vectors

    def __str__(self) -> str:
        return f"nprobes {self.probes}, refine_factor {self.refinement}"


def fill(folder: Path, tenants: Tenants, *, vector_index: bool) -> None:
    """One table for all tenants. Where they are small, a scan of one is exact and quick."""
    batches = _batches(tenants)
    table = lancedb.connect(folder).create_table(_TABLE, next(batches))
    for batch in batches:
        table.add(batch)
    table.optimize()  # one fragment
    table.create_index("text", config=FTS(stem=True, remove_stop_words=True))
    table.create_index("tenant", config=Bitmap())
    table.create_index("bucket", config=BTree())
    if vector_index:
        table.create_index("vector", config=IvfRq())


def open_table(folder: Path) -> Any:
    return lancedb.connect(folder).open_table(_TABLE)


@contextmanager
def opened(folder: Path, effort: Effort | None = None) -> Iterator[Searcher]:
    yield partial(hybrid, open_table(folder), effort)


def hybrid(table: Any, effort: Effort | None, query: Query) -> list[str]:
    search = table.search(query_type="hybrid").vector(query.vector).text(query.text)
    return _run(search, effort, query)


def nearest(table: Any, effort: Effort | None, query: Query) -> list[str]:
    """The vector half of `hybrid`. The vectors have unit length, so L2 ranks as cosine does."""
    return _run(table.search(query.vector), effort, query)


def _run(search: Any, effort: Effort | None, query: Query) -> list[str]:
    if effort:
        search = search.nprobes(effort.probes).refine_factor(effort.refinement)
    conditions = [f"tenant = '{query.tenant}'"] if query.tenant else []
    if query.buckets is not None:
        conditions.append(f"bucket BETWEEN {query.buckets[0]} AND {query.buckets[-1]}")
    if conditions:
        search = search.where(" AND ".join(conditions), prefilter=True)
    return list(search.select(["id", "text"]).limit(K).to_arrow()["id"].to_pylist())


def _batches(tenants: Tenants) -> Iterator[Any]:
    for tenant, records in tenants.items():
        remaining = iter(records)
        while batch := list(islice(remaining, _BATCH)):
            yield _arrow(tenant, batch)


def _arrow(tenant: str, records: list[Record]) -> Any:
    vectors = np.array([record["vector"] for record in records])
    return pa.table(
        {
            "id": [record["id"] for record in records],
            "tenant": [tenant] * len(records),
            "text": list(map(spoken, records)),
            "bucket": [record.get("metadata", {}).get("bucket", 0) for record in records],
            "vector": pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1]),
        }
    )
