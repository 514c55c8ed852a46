"""Each tenant's head: one document through which readers learn what has changed.

`version` counts changes and `log` names the records behind the latest of them. With transactions,
a write and its log entry are one. Without, the writer first lists its ids under `pending`, and
readers distrust their copies of those until the write is logged. If the writer dies in between,
readers are still right, and a later writer logs the ids in its place.
"""

import secrets
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from pymongo import ReturnDocument

from executors.drivers.steps import Steps
from executors.stores.index.tenant import Version
from executors.stores.mongo.driver import DUPLICATE_KEY, Document, Driver, MongoError, Session
from executors.stores.mongo.schema import TENANTS
from executors.stores.mongo.shelf import Shelf

T = TypeVar("T")

# Is given its session, and the first of as many unused sequence numbers as it has ids.
Write = Callable[[Session, int], Steps[T]]

LOG_LENGTH = 256  # short, because every write copies the log
ABANDONED_AFTER_MS = 10 * 60 * 1000


class EpochMovedError(Exception):
    """The tenant's epoch is not the one that a write insisted on, so nothing was written."""


class Fence(NamedTuple):
    """Ties a write to an epoch."""

    epoch: str
    # Without a transaction the epoch can move under the write. This then runs before it is logged.
    overtaken: Callable[[], Steps[None]]


class Head(NamedTuple):
    version: Version  # without an epoch if the tenant has nothing
    pending: list[str]
    # Ids that may have changed since the version asked about; None if the log does not reach it.
    changed: list[str] | None
    has_state: bool


def read_head(shelf: Shelf, since: Version | None = None) -> Steps[Head]:
    fields: Document = {"epoch": 1, "version": 1, "pending": 1, "state.era": 1}
    if since:
        wanted = {"$max": [{"$subtract": [since.number, "$version"]}, -LOG_LENGTH]}
        fields["log"] = {"$slice": ["$log", {"$min": [wanted, 0]}]}
    heads = shelf.driver.collection(TENANTS, committed=shelf.committed)
    query = {"_id": shelf.tenant}
    head = (
        yield from shelf.driver.call(heads.find_one, query, fields, session=shelf.session)
    ) or {}
    version = Version(head.get("epoch", ""), head.get("version", 0))
    pending = [id for write in head.get("pending", {}).values() for id in write["ids"]]
    log = head.get("log") or []
    reached = since == (version.epoch, version.number - len(log))
    changed = list(dict.fromkeys(filter(None, [*log, *pending]))) if reached else None
    return Head(version, pending, changed, "state" in head)


def log_update(ids: Sequence[str | None]) -> Document:
    """The update of a head that records changes. None stands for one to something else."""
    return {
        "$setOnInsert": {"epoch": secrets.token_hex(8)},
        "$inc": {"version": len(ids)},
        "$push": {"log": {"$each": list(ids[-LOG_LENGTH:]), "$slice": -LOG_LENGTH}},
    }


class Journal:
    def __init__(self, driver: Driver, *, transactions: bool) -> None:
        self.transactions = transactions
        self._driver = driver

    def epoch(self, tenant: str) -> Steps[str]:
        """The tenant's epoch. If it has no head, it is given one."""
        return str((yield from self._update(tenant, log_update([])))["epoch"])

    def commit(
        self, tenant: str, ids: Sequence[str], write: Write[T], fence: Fence | None = None
    ) -> Steps[T]:
        """Run `write`, which changes no records but these and may be run again, and log it."""
        if not self.transactions:
            return self._announced(tenant, ids, write, fence)

        def logged(session: Session) -> Steps[T]:
            # The head comes first, so that of two rivals one gives way before doing any work.
            head = yield from self._update(tenant, log_update(ids), fence, session)
            return (yield from write(session, head["version"] - len(ids) + 1))

        # Queueing our own writers is cheaper than letting their transactions abort each other.
        return self._driver.in_turn(("write", tenant), self._driver.in_transaction(logged))

    def _announced(
        self, tenant: str, ids: Sequence[str], write: Write[T], fence: Fence | None
    ) -> Steps[T]:
        token = secrets.token_hex(8)
        announcement = log_update([]) | {
            "$set": {f"pending.{token}.ids": list(ids)},
            "$currentDate": {f"pending.{token}.since": True},
        }
        head = yield from self._update(tenant, announcement, fence)
        # A failed write stays pending: the server may yet be carrying it out.
        result = yield from despite_rivals(lambda: write(None, head["version"] + 1))
        pending = head["pending"]
        long_ago = int(pending[token]["since"]) - ABANDONED_AFTER_MS
        over = [token, *(other for other in pending if int(pending[other]["since"]) < long_ago)]
        settlement = log_update([id for each in over for id in pending[each]["ids"]])
        settlement["$unset"] = {f"pending.{each}": 1 for each in over}
        try:
            yield from self._update(tenant, settlement, fence)
        except EpochMovedError:
            assert fence
            yield from fence.overtaken()
            yield from self._update(tenant, settlement)
        return result

    def _update(
        self, tenant: str, update: Document, fence: Fence | None = None, session: Session = None
    ) -> Steps[Document]:
        head: Document | None = yield from self._driver.call(
            self._driver.collection(TENANTS).find_one_and_update,
            {"_id": tenant, "epoch": fence.epoch} if fence else {"_id": tenant},
            update,
            {"epoch": 1, "version": 1, "pending": 1},
            upsert=fence is None,
            return_document=ReturnDocument.AFTER,
            session=session,
        )
        if head is None:
            raise EpochMovedError
        return head


def despite_rivals(write: Callable[[], Steps[T]], attempts: int = 10) -> Steps[T]:
    """Of two upserts that race to insert one id, the loser fails, and would now replace it."""
    for _ in range(attempts - 1):
        try:
            return (yield from write())
        except MongoError as error:
            if error.code != DUPLICATE_KEY:
                raise
    return (yield from write())
