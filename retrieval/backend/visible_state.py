"""Which of a tenant's state rows may be shown. Viewers see no namespace by default."""

from executors.drivers.steps import Steps
from executors.stores.base import State
from retrieval.backend import working_set
from retrieval.backend.tenant_store import TenantStore


def visible_state(store: TenantStore) -> Steps[dict[tuple[str, str], State]]:
    """By namespace and name. A viewer sees the kinds' shared state, and their own working set."""
    shared = {namespace for kind in store.backend.kinds for namespace in kind.shared_state}
    found: dict[tuple[str, str], State] = {}
    for namespace in (yield from (yield from store.backend.ready()).namespaces(store.tenant)):
        if store.viewer is None or namespace in shared:
            rows = yield from store.state_rows(namespace)
        elif namespace == working_set.NAMESPACE:
            rows = yield from working_set.visible_rows(store)
        else:
            continue
        found |= {(namespace, name): row for name, row in sorted(rows.items())}
    return found
