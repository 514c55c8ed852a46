"""A cross-process lock for creating an option, needed because stores have no insert-if-absent."""

import secrets
import time
from typing import Any, TypeVar

from xxhash import xxh3_128_hexdigest

from executors.drivers.steps import Steps, call, closing
from retrieval.backend import TenantStore
from retrieval.backend.tenant_store import INTERNAL_TENANT

T = TypeVar("T")

_NAMESPACE = "options.leases"  # not in the tenant, whose cached responses a lease would make stale
_TIMEOUT = 10.0  # seconds, after which the holder is taken to have died
_POLL_INTERVAL = 0.02


def leased(store: TenantStore, steps: Steps[T], purpose: str = "") -> Steps[T]:
    """A tenant has a lease for each purpose."""
    name, token = xxh3_128_hexdigest(store.tenant.encode()) + purpose, secrets.token_hex(8)

    def hand_over(holder: str | None, successor: str | None) -> Steps[str | None]:
        """Give the lease to `successor` if it is free or `holder` has it. Return the new holder."""

        def change(leases: dict[str, Any]) -> tuple[dict[str, Any], str | None]:
            if (current := leases.get(name)) in (None, holder) and current != successor:
                return {name: successor}, successor
            return {}, current

        return TenantStore(store.backend, INTERNAL_TENANT).change_state(_NAMESPACE, change)

    def holding() -> Steps[T]:
        awaited, since = None, 0.0
        # The waiter times the lease, so the processes' clocks need not agree.
        while True:
            overdue = awaited if time.monotonic() - since > _TIMEOUT else None
            if (holder := (yield from hand_over(overdue, token))) == token:
                return (yield from steps)
            if holder != awaited:
                awaited, since = holder, time.monotonic()
            yield from call(time.sleep, _POLL_INTERVAL)

    return store.locked(closing(holding(), hand_over(token, None)), "lease", purpose)
