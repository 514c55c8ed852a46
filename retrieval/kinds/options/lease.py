"""Lets one process at a time create an option, since a store cannot add a record only if absent."""

import secrets
import time
from functools import partial
from typing import Any, TypeVar

from xxhash import xxh3_128_hexdigest

from executors.drivers.steps import Steps, call, closing
from retrieval.backend import Backend
from retrieval.backend.state import change_state

T = TypeVar("T")

# A lease is not a tenant's data, so it is kept under a name that no tenant can have. An export
# then never carries one, and taking one makes no cached response stale.
_PLACE = (" ", "options.leases")
_PATIENCE = 10.0  # seconds, after which the holder is taken to have died
_PAUSE = 0.02


def leased(backend: Backend, tenant: str, steps: Steps[T]) -> Steps[T]:
    name, token = xxh3_128_hexdigest(tenant.encode()), secrets.token_hex(8)

    def pass_on(holder: str | None, heir: str | None) -> Steps[str | None]:
        return change_state(backend, *_PLACE, partial(_passed, name, holder, heir))

    def holding() -> Steps[T]:
        awaited, since = None, 0.0
        # Timed by the waiter, so that no two clocks need agree.
        while True:
            overdue = awaited if time.monotonic() - since > _PATIENCE else None
            if (holder := (yield from pass_on(overdue, token))) == token:
                return (yield from steps)
            if holder != awaited:
                awaited, since = holder, time.monotonic()
            yield from call(time.sleep, _PAUSE)

    turn = closing(holding(), pass_on(token, None))
    return backend.turns.holding((tenant, "lease"), turn)


def _passed(
    name: str, holder: str | None, heir: str | None, values: dict[str, Any]
) -> tuple[dict[str, Any], str | None]:
    """Give the lease to `heir` if it is free or `holder` has it, and say who has it then."""
    current = values.get(name)
    return ({name: heir}, heir) if current in (None, holder) and current != heir else ({}, current)
