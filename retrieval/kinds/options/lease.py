"""Lets one process at a time create an option, since a store cannot add a record only if absent."""

import secrets
import time
from functools import partial
from typing import Any, TypeVar

from executors.steps import Steps, call, closing
from retrieval.backend import Backend
from retrieval.state import change_state

T = TypeVar("T")

_NAMESPACE, _NAME = "options", "lease"
_PATIENCE = 10.0  # seconds, after which the holder is taken to have died
_PAUSE = 0.02


def leased(backend: Backend, tenant: str, steps: Steps[T]) -> Steps[T]:
    token = secrets.token_hex(8)

    def pass_on(holder: str | None, heir: str | None) -> Steps[str | None]:
        return change_state(backend, tenant, _NAMESPACE, partial(_passed, holder, heir))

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
    return backend.turns.holding((tenant, _NAMESPACE, _NAME), turn)


def _passed(
    holder: str | None, heir: str | None, values: dict[str, Any]
) -> tuple[dict[str, Any], str | None]:
    """Give the lease to `heir` if it is free or `holder` has it, and say who has it then."""
    current = values.get(_NAME)
    return ({_NAME: heir}, heir) if current in (None, holder) and current != heir else ({}, current)
