"""Makes a POST safe to repeat, if it has an `Idempotency-Key`.

A write that takes an id derives one from the key. Any other leaves a receipt in the store.
"""

import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from hashlib import sha256
from http import HTTPStatus
from typing import Annotated, Any, TypeVar, cast

from fastapi import Depends, Header, HTTPException, Request

from executors.errors import IN_DOUBT, StoreError
from planner.errors import RecallplanError
from retrieval.backend import Backend, TenantStore
from retrieval.service.gate import Authorised, Caller
from retrieval.service.problems import RETRY_SOON
from retrieval.service.running import WORK_TENANT, perform

T = TypeVar("T")

KEPT_SECONDS = 24 * 3600

_NAMESPACE = "service.receipts"
# Receipts share 4,096 rows, and a write drops its row's old ones, so nothing has to sweep them.
_ROW_DIGITS = 3
_HELP = "Any text that is new for each write. A repeat with the same key and body adds nothing."


async def _retry_token(
    request: Request,
    caller: Authorised,
    key: Annotated[str, Header(alias="Idempotency-Key", description=_HELP)] = "",
) -> str | None:
    if not key:
        return None
    scope = json.dumps([caller.key.tenant, caller.key.user, request.url.path, key])
    return sha256(scope.encode() + await request.body()).hexdigest()[:24]


RetryToken = Annotated[str | None, Depends(_retry_token)]


async def once(caller: Caller, token: str | None, write: Callable[[], Awaitable[T]]) -> T:
    """Run `write`, or return what it returned for this token. Its result must be small JSON."""
    if token is None:
        return await write()
    receipt = _Receipt(caller.operations.backend, token)
    if (earlier := await receipt.claim()) is not None:
        if "result" in earlier:
            return cast(T, earlier["result"])
        detail = f"a request with this Idempotency-Key is under way or was interrupted{IN_DOUBT}"
        raise HTTPException(HTTPStatus.CONFLICT, detail, RETRY_SOON)
    try:
        result = await write()
    except RecallplanError as error:
        if not str(error).endswith(IN_DOUBT):
            with suppress(StoreError):
                await receipt.write(None)
        raise
    with suppress(StoreError):  # the write stands, and a repeat is still held off by the claim
        await receipt.write({"result": result})
    return result


class _Receipt:
    def __init__(self, backend: Backend, token: str) -> None:
        self._store, self._token = TenantStore(backend, WORK_TENANT), token

    async def claim(self) -> dict[str, Any] | None:
        """The earlier receipt. If there is none, one without a result is stored."""
        return await self._change(lambda old: old or {})

    async def write(self, receipt: dict[str, Any] | None) -> None:
        await self._change(lambda old: receipt)

    async def _change(
        self, change: Callable[[dict[str, Any] | None], dict[str, Any] | None]
    ) -> dict[str, Any] | None:
        """Returns the receipt as it was."""
        name, now = self._token[:_ROW_DIGITS], self._store.backend.now().timestamp()

        def changed(rows: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any] | None]:
            kept = {k: x for k, x in rows.get(name, {}).items() if now - x["time"] < KEPT_SECONDS}
            old = kept.pop(self._token, None)
            if (new := change(old)) is not None:
                kept[self._token] = {"time": now} | new
            return {name: kept or None}, old

        return await perform(self._store.change_state(_NAMESPACE, changed, name))
