"""Exports a tenant's records, state and tables, to a file that is written whole or not at all."""

import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO

import xxhash

from executors.drivers.steps import Steps, call
from executors.errors import ModelError, StoreError
from executors.forking import delaying_forks
from executors.stores.base import Store
from executors.stores.rows import Row, packed_list
from executors.stores.table_rows import RowCount
from planner.errors import InputError
from retrieval.backend import TenantStore
from retrieval.backend.visible_state import visible_state
from retrieval.embedding.identity import Identity, phase
from retrieval.files.archive import ExportWriter
from retrieval.files.batches import Progress

_PAGE = 200  # records


def export(records: TenantStore, out: IO[bytes], progress: Progress) -> Steps[tuple[int, int]]:
    """Return how many records and tables' rows there are. If it raises, `out` has no end line.

    A snapshot cannot be held for this long, so the tenant is read twice to detect changes.
    """
    backend, tenant = records.backend, records.tenant
    store = yield from backend.ready()
    model = yield from settled_model(store)
    records = replace(records, page_size=_PAGE, now=backend.now())  # so an expiry is no change
    total = yield from records.count()
    counts = yield from records.table_counts()
    if not total and not counts and not (yield from visible_state(records)):
        raise InputError(f"the tenant {tenant!r} has nothing to export: check --tenant")
    writer = ExportWriter(out)
    yield from call(writer.header, tenant, model)
    before = yield from _scan(records, lambda n: progress("exporting", n, total), writer)
    written = (yield from _write_rows(records, writer, progress)) if counts else []
    after = yield from _scan(records, lambda n: progress("checking", n, total), None)
    rows_changed = not counts == written == (yield from records.table_counts())
    if rows_changed or (after, (yield from settled_model(store))) != (before, model):
        raise StoreError(
            f"the tenant {tenant!r} changed during the export: pause its writers and export again"
        )
    yield from call(writer.end)
    return before[0], sum(each.rows for each in counts)


def settled_model(store: Store) -> Steps[Identity | None]:
    model = yield from store.model()
    if phase(model):
        raise ModelError("the store is moving to another model: finish `recallplan reembed` first")
    return model


def _scan(
    records: TenantStore, progress: Callable[[int], object], writer: ExportWriter | None
) -> Steps[tuple[int, bytes]]:
    """Read the whole tenant into `writer`, if any. Return the record count and a digest."""
    count, digest = 0, xxhash.xxh3_128()

    def on_page(rows: Sequence[Row]) -> None:
        nonlocal count
        digest.update(ascii([(row.id, row.revision, row.passages) for row in rows]).encode())
        if writer:
            for row in rows:
                replaced = [id for id in row.listed("replaces") if id not in gone]
                writer.record(row._replace(replaces=packed_list(replaced)))
        progress(count := count + len(rows))

    gone: set[str] = set()
    if writer and (expired := (yield from records.expired())):
        yield from records.with_expired().scan(
            lambda page: gone.update(x.id for x in page), expired
        )
    yield from records.scan(on_page)
    for (namespace, name), row in (yield from visible_state(records)).items():
        digest.update(ascii((namespace, name, row.revision)).encode())
        if writer:
            yield from call(writer.state, namespace, name, row.value)
    return count, digest.digest()


def _write_rows(
    records: TenantStore, writer: ExportWriter, progress: Progress
) -> Steps[list[RowCount]]:
    with delaying_forks():
        from retrieval.files.archived_rows import write_rows

    return write_rows(records, writer, progress)


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Write to a temporary file that only its owner can read, then rename it to `path`."""
    try:
        if path.exists() and not path.is_file():  # a pipe or a device cannot be replaced
            with path.open("wb") as stream:
                yield stream
            return
        target = path.resolve()
        descriptor, name = tempfile.mkstemp(".part", ".recallplan-", target.parent)
        try:
            with os.fdopen(descriptor, "wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            Path(name).replace(target)
        finally:
            Path(name).unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from None
