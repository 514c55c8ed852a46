"""Reads a tenant's state rows, and updates them by compare-and-set."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from executors.drivers.steps import Steps, call
from executors.stores.base import StateEdit
from retrieval.backend.resources import Backend

T = TypeVar("T")

# Takes a namespace's values by name. Returns the values to write (None removes a row), and a
# result for the caller.
Change = Callable[[dict[str, Any]], tuple[Mapping[str, Any], T]]


def read_state(backend: Backend, tenant: str, namespace: str) -> Steps[dict[str, Any]]:
    store = yield from backend.ready()
    rows = yield from store.read_state(tenant, namespace)
    return {name: row.value for name, row in rows.items()}


def change_state(backend: Backend, tenant: str, namespace: str, change: Change[T]) -> Steps[T]:
    """Apply a pure `change` atomically, retrying if a row that it writes has changed meanwhile.

    Changes that depend on each other must therefore write one row in common.
    """

    def attempts() -> Steps[T]:
        store = yield from backend.ready()
        while True:  # an attempt fails only when another client's has succeeded
            rows = yield from store.read_state(tenant, namespace)
            values, result = yield from call(change, {n: row.value for n, row in rows.items()})
            edits = [
                StateEdit(namespace, name, rows[name].revision if name in rows else None, value)
                for name, value in values.items()
            ]
            if not edits or (yield from store.edit_state(tenant, edits)):
                return result

    # The lock spares this process's own threads and tasks the retries.
    return backend.locks.holding((tenant, "state", namespace), attempts())
