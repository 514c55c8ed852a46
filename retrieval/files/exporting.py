"""Exports a tenant's records and state."""

from collections.abc import Callable, Sequence
from typing import IO

import xxhash

from executors.drivers.steps import Steps, call
from executors.errors import ModelError, StoreError
from executors.stores.base import Store
from executors.stores.rows import Row
from planner.errors import InputError
from planner.filters import Filter
from retrieval.backend import Backend, TenantStore
from retrieval.embedding.identity import Identity, phase
from retrieval.files.archive import ExportWriter
from retrieval.files.batches import Progress

_PAGE = 200  # records


def export(backend: Backend, tenant: str, out: IO[bytes], progress: Progress) -> Steps[int]:
    """Return how many records there are. If it raises, `out` has no end line.

    A snapshot cannot be held for this long, so the tenant is read twice to detect changes.
    """
    store = yield from backend.ready()
    model = yield from settled_model(store)
    total = yield from store.count(tenant, Filter())
    if not total and not (yield from store.namespaces(tenant)):
        raise InputError(f"the tenant {tenant!r} has nothing to export: check --tenant")
    writer, written, checked = ExportWriter(), 0, 0

    def write_rows(rows: Sequence[Row]) -> None:
        nonlocal written
        out.writelines(map(writer.record, rows))
        progress("exporting", written := written + len(rows), total)

    def write_state(namespace: str, values: dict[str, object]) -> None:
        out.writelines(writer.state(namespace, name, values[name]) for name in sorted(values))

    def count_rows(rows: Sequence[Row]) -> None:
        nonlocal checked
        progress("checking", checked := checked + len(rows), total)

    yield from call(out.write, writer.header(tenant, model))
    before = yield from _scan(backend, tenant, write_rows, write_state)
    after = yield from _scan(backend, tenant, count_rows, lambda *_: None)
    if (after, (yield from settled_model(store))) != (before, model):
        raise StoreError(
            f"the tenant {tenant!r} changed during the export: pause its writers and export again"
        )
    yield from call(out.write, writer.end())
    return written


def settled_model(store: Store) -> Steps[Identity | None]:
    model = yield from store.model()
    if phase(model):
        raise ModelError("the store is moving to another model: finish `recallplan reembed` first")
    return model


def _scan(
    backend: Backend,
    tenant: str,
    on_rows: Callable[[Sequence[Row]], None],
    on_state: Callable[[str, dict[str, object]], None],
) -> Steps[bytes]:
    """Pass the tenant's rows and state to the callbacks; return a digest of their revisions."""
    store, digest = backend.store, xxhash.xxh3_128()

    def on_page(rows: Sequence[Row]) -> None:
        digest.update(ascii([(row.id, row.revision, row.passages) for row in rows]).encode())
        on_rows(rows)

    yield from TenantStore(backend, tenant, _PAGE).scan(on_page)
    for namespace in (yield from store.namespaces(tenant)):
        state = yield from store.read_state(tenant, namespace)
        revisions = sorted((name, row.revision) for name, row in state.items())
        digest.update(ascii((namespace, revisions)).encode())
        yield from call(on_state, namespace, {name: row.value for name, row in state.items()})
    return digest.digest()
