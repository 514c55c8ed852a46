"""Opens the store for a command, and never creates one for a mistyped name."""

import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from executors.drivers.steps import closing, run
from executors.errors import ModelError, StoreError
from planner.visibility import Viewer
from retrieval.backend import MONGODB_SCHEMES
from retrieval.cli.options import embedder_from
from retrieval.cli.viewers import seen_by
from retrieval.embedding.identity import PROBE
from retrieval.embedding.models import Model
from retrieval.memory import Memory

_SQLITE_HEADER = b"SQLite format 3\0"


def store_exists(store: str) -> bool:
    if store.startswith(MONGODB_SCHEMES):
        return _database_has_store(store)
    path = Path(store).expanduser()
    # Memory has its own errors for other addresses and folders, but would initialise an empty file.
    return "://" in store or path.is_dir() or (path.exists() and path.stat().st_size > 0)


def check_exists(store: str, advice: str = "add --create") -> None:
    if not store_exists(store):
        raise StoreError(f"there is no store at {described(store)}: check --store, or {advice}")


def is_part_of_a_database(path: Path) -> bool:
    """A SQLite file, or one that SQLite keeps beside it."""
    main = Path(re.sub(r"-(?:wal|shm|journal)$", "", str(path)))
    with suppress(OSError):
        if main.is_file():  # reading a pipe would wait
            with main.open("rb") as file:
                return file.read(len(_SQLITE_HEADER)) == _SQLITE_HEADER
    return False


def described(store: str) -> str:
    """An address may hold a password, so only its database is named."""
    if store.startswith(MONGODB_SCHEMES):
        return f"the database {store.partition('?')[0].rpartition('/')[2]!r}"
    return store


def open_existing(
    store: str, tenant: str, viewer: Viewer | None, embedder: str = "none", tz: str = "UTC"
) -> AbstractContextManager[Memory]:
    check_exists(store, "add a record first")
    return open_store(store, tenant, viewer, embedder, tz)


def open_or_create(
    store: str,
    tenant: str,
    viewer: Viewer | None,
    embedder: str,
    tz: str,
    dimensions: int | None = None,
) -> AbstractContextManager[Memory]:
    """Create a store only if its model loads, and fits any supplied vectors' `dimensions`."""
    if (model := Model.of(embedder_from(embedder))) and not store_exists(store):
        (probe,) = run(model.embed([PROBE]))
        if dimensions not in (None, len(probe)):
            raise ModelError(
                f"the records' vectors have {dimensions} dimensions, and those of {model.name!r} "
                f"{len(probe)}: pass their model as --embedder, or --embedder none"
            )
    return open_store(store, tenant, viewer, embedder, tz)


@contextmanager
def open_store(
    store: str, tenant: str, viewer: Viewer | None, embedder: str, tz: str
) -> Iterator[Memory]:
    model = embedder_from(embedder)
    with Memory(store, tenant=tenant, embedder=model, tz=tz, cache=False) as memory:
        yield seen_by(viewer, memory)


def _database_has_store(address: str) -> bool:
    from executors.stores.mongo.connection import Connection
    from executors.stores.mongo.schema import SETTINGS

    connection = Connection(address, asynchronous=False)
    driver = connection.open()
    any_setting = driver.collection(SETTINGS).find_one({}, ["_id"])
    return run(closing(any_setting, connection.close(driver))) is not None
