"""Chroma, embedded, which searches by vector alone."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import chromadb

from bench.compare.queries import K, Query, Searcher
from bench.compare.systems.records import Tenants, spoken


def fill(folder: Path, tenants: Tenants) -> None:
    """One collection for all tenants."""
    collection = _collection(folder)
    for tenant, records in tenants.items():
        batch = list(records)
        collection.add(
            ids=[f"{tenant}/{record['id']}" for record in batch],
            documents=list(map(spoken, batch)),
            embeddings=[record["vector"] for record in batch],
            metadatas=[{"tenant": tenant}] * len(batch),
        )


@contextmanager
def opened(folder: Path) -> Iterator[Searcher]:
    collection = _collection(folder)

    def search(query: Query) -> list[str]:
        found = collection.query(
            query.vector, n_results=K, where={"tenant": query.tenant}, include=["documents"]
        )
        return [id.partition("/")[2] for id in found["ids"][0]]

    yield search


def _collection(folder: Path) -> Any:
    client = chromadb.PersistentClient(folder, chromadb.Settings(anonymized_telemetry=False))
    # Without an embedding function, Chroma has no model of its own to download.
    return client.get_or_create_collection("records", embedding_function=None)
