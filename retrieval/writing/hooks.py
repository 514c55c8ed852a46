"""Lets a kind of memory react when records are replaced or deleted.

For each kind with write hooks, a tenant that has none of its records pays one look-up before the
write and one after it, and the kind's code is not imported.
"""

from collections.abc import Callable
from typing import Protocol, TypeVar

from executors.drivers.steps import Steps
from executors.stores.base import Rows
from planner.filters import Filter
from retrieval.backend import Backend
from retrieval.backend.kind import Kind, load_hook
from retrieval.backend.records import TenantRecords

T = TypeVar("T")


class WriteHooks(Protocol):
    def rewriting(self, records: TenantRecords, rows: Rows, write: Steps[T]) -> Steps[T]:
        """Run `write`, which stores `rows` in place of any with their ids."""

    def deleting(self, records: TenantRecords, where: Filter, write: Steps[int]) -> Steps[int]:
        """Run `write`, which deletes what matches `where`, and return how many records matched."""

    def first_written(self, records: TenantRecords) -> Steps[None]:
        """Called after a write during which the tenant got its first records of the kind."""


def rewriting(backend: Backend, tenant: str, rows: Rows, write: Steps[T]) -> Steps[T]:
    return _hooked(
        backend, tenant, write, lambda hooks, records, inner: hooks.rewriting(records, rows, inner)
    )


def deleting(backend: Backend, tenant: str, where: Filter, write: Steps[int]) -> Steps[int]:
    return _hooked(
        backend, tenant, write, lambda hooks, records, inner: hooks.deleting(records, where, inner)
    )


def _hooked(
    backend: Backend,
    tenant: str,
    write: Steps[T],
    wrap: Callable[[WriteHooks, TenantRecords, Steps[T]], Steps[T]],
) -> Steps[T]:
    """`write`, wrapped in the hooks of each kind that has some."""
    store = backend.store
    records = TenantRecords(store, tenant)

    def through(kind: Kind, hooks: str, inner: Steps[T]) -> Steps[T]:
        if (yield from kind.has_records(store, tenant)):
            return (yield from wrap(load_hook(hooks), records, inner))
        result = yield from inner
        if (yield from kind.has_records(store, tenant)):
            yield from load_hook(hooks).first_written(records)
        return result

    for kind in backend.kinds:
        if kind.write_hooks:
            write = through(kind, kind.write_hooks, write)
    return write
