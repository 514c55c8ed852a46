"""Changes a tenant's state rows without losing anyone else's change."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from executors.drivers.steps import Steps, call
from executors.stores.base import StateEdit
from retrieval.backend.resources import Backend

T = TypeVar("T")

# From a namespace's values: the new value of each name that changes, and something to return.
# None removes a name.
Change = Callable[[dict[str, Any]], tuple[Mapping[str, Any], T]]


def read_state(backend: Backend, tenant: str, namespace: str) -> Steps[dict[str, Any]]:
    store = yield from backend.ready()
    rows = yield from store.read_state(tenant, namespace)
    return {name: row.value for name, row in rows.items()}


def change_state(backend: Backend, tenant: str, namespace: str, change: Change[T]) -> Steps[T]:
    """Apply a pure `change`, all or none, and anew if a row that it writes has changed meanwhile.

    Changes that depend on each other must therefore write one row in common.
    """

    def attempts() -> Steps[T]:
        store = yield from backend.ready()
        while True:  # an attempt is lost only to another that succeeded
            rows = yield from store.read_state(tenant, namespace)
            values, result = yield from call(change, {n: row.value for n, row in rows.items()})
            edits = [
                StateEdit(namespace, name, rows[name].revision if name in rows else None, value)
                for name, value in values.items()
            ]
            if not edits or (yield from store.edit_state(tenant, edits)):
                return result

    # Queueing our own threads and tasks is cheaper than letting them undo each other's work.
    return backend.turns.holding((tenant, "state", namespace), attempts())
