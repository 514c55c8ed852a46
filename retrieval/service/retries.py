"""Makes a POST safe to repeat, if it has an `Idempotency-Key`.

A write claims a receipt in the store before it starts, and then puts its result there.
"""

import json
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress
from hashlib import sha256
from http import HTTPStatus
from typing import Annotated, Any, TypeVar, cast

from fastapi import Depends, Header, HTTPException, Request

from executors.errors import IN_DOUBT, StoreError
from planner.errors import RecallplanError
from retrieval.backend import TenantStore
from retrieval.service.gate import Authorised, Caller
from retrieval.service.problems import RETRY_SOON
from retrieval.service.running import RECEIPTS_TENANT, perform

T = TypeVar("T")

KEPT_SECONDS = 24 * 3600
UNDER_WAY_SECONDS = 120  # after which a claim without a result is taken to be interrupted

_NAMESPACE = "service.receipts"
# Receipts share 4,096 rows, and a write drops its row's old ones, so nothing has to sweep them.
_ROW_DIGITS = 3
_HELP = "Any text that is new for each write. A repeat with the same key and body adds nothing."

_Receipt = dict[str, Any]  # its `time`, and either a `claim` or the write's `result`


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


async def once(
    caller: Caller, token: str | None, write: Callable[[], Awaitable[T]], *, has_ids: bool = False
) -> T:
    """Run `write`, or return what it returned for this token. Its result must be small JSON.

    One that `has_ids` only replaces what it stored, so it runs again if it was interrupted.
    """
    if token is None:
        return await write()
    slot, claim = _ReceiptSlot(caller, token), secrets.token_hex(8)
    void = caller.service.void_claims

    def is_free(receipt: _Receipt | None) -> bool:
        if receipt is None or receipt.get("claim") in void:
            return True
        return has_ids and "claim" in receipt and not slot.is_recent(receipt)

    has_begun = False
    try:
        receipt = await slot.change(lambda old: {"claim": claim} if is_free(old) else old)
        if receipt and receipt.get("claim") != claim:
            return cast(T, slot.result_in(receipt))
        has_begun = True
        result = await write()
    except RecallplanError as error:
        if has_ids or not (has_begun and str(error).endswith(IN_DOUBT)):
            void[claim] = True  # the store may be down, and then only this replica can know
            with suppress(StoreError):
                await slot.change(lambda old: None if old and old.get("claim") == claim else old)
        raise
    await slot.record(result)
    return result


class _ReceiptSlot:
    def __init__(self, caller: Caller, token: str) -> None:
        backend = caller.operations.backend
        self._store, self._token = TenantStore(backend, RECEIPTS_TENANT), token
        self._now = backend.now().timestamp()

    def is_recent(self, receipt: _Receipt) -> bool:
        return bool(self._now - receipt["time"] < UNDER_WAY_SECONDS)

    def result_in(self, receipt: _Receipt) -> object:
        if "result" in receipt:
            return receipt["result"]
        if self.is_recent(receipt):
            detail = "an earlier request with this Idempotency-Key has not finished"
            raise HTTPException(HTTPStatus.CONFLICT, detail, RETRY_SOON)
        detail = "an earlier request with this Idempotency-Key was interrupted: check whether it"
        raise HTTPException(HTTPStatus.CONFLICT, f"{detail} was applied, and use a new key")

    async def record(self, result: object) -> None:
        with suppress(StoreError):  # the write stands, so its caller should hear of no failure
            await self.change(lambda old: {"result": result})

    async def change(self, change: Callable[[_Receipt | None], _Receipt | None]) -> _Receipt | None:
        """Atomically. Returns the receipt as it then is."""
        name, now = self._token[:_ROW_DIGITS], self._now

        def changed(rows: dict[str, Any]) -> tuple[dict[str, Any], _Receipt | None]:
            kept = {k: x for k, x in rows.get(name, {}).items() if now - x["time"] < KEPT_SECONDS}
            old = kept.pop(self._token, None)
            if (new := change(old)) is old:
                return {}, old
            if new is not None:
                kept[self._token] = {"time": now} | new
            return {name: kept or None}, kept.get(self._token)

        return await perform(self._store.change_state(_NAMESPACE, changed, name))
