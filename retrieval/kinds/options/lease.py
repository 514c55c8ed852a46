"""A cross-process lock for creating an option, needed because stores have no insert-if-absent."""

import secrets
import time
from functools import partial
from typing import Any, TypeVar

from xxhash import xxh3_128_hexdigest

from executors.drivers.steps import Steps, call, closing
from retrieval.backend import Backend
from retrieval.backend.state import change_state

T = TypeVar("T")

# A lease is not a tenant's data, so it is kept under a tenant name that is not valid. An export
# then never carries one, and taking one makes no cached response stale.
_PLACE = (" ", "options.leases")
_TIMEOUT = 10.0  # seconds, after which the holder is taken to have died
_POLL_INTERVAL = 0.02


def leased(backend: Backend, tenant: str, steps: Steps[T]) -> Steps[T]:
    name, token = xxh3_128_hexdigest(tenant.encode()), secrets.token_hex(8)

    def hand_over(holder: str | None, successor: str | None) -> Steps[str | None]:
        return change_state(backend, *_PLACE, partial(_hand_over, name, holder, successor))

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

    with_release = closing(holding(), hand_over(token, None))
    return backend.locks.holding((tenant, "lease"), with_release)


def _hand_over(
    name: str, holder: str | None, successor: str | None, values: dict[str, Any]
) -> tuple[dict[str, Any], str | None]:
    """Give the lease to `successor` if it is free or `holder` has it. Returns the new holder."""
    current = values.get(name)
    return (
        ({name: successor}, successor)
        if current in (None, holder) and current != successor
        else ({}, current)
    )
