"""Opens the store for commands that have no reason to create one."""

from pathlib import Path

from executors.errors import StoreError
from retrieval.cli.options import embedder_from
from retrieval.memory import Memory


def store_exists(store: str) -> bool:
    return "://" in store or Path(store).expanduser().exists()


def open_existing(store: str, tenant: str, embedder: str = "none", tz: str = "UTC") -> Memory:
    if not store_exists(store):
        raise StoreError(f"there is no store at {store}: check --store, or add a record first")
    return Memory(store, tenant=tenant, embedder=embedder_from(embedder), tz=tz, cache=False)
