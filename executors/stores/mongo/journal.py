"""The change log. Each tenant has a "head" document, from which readers learn what has changed.

`version` counts them, and `changes` logs the latest ones. Beside each, `stamps` holds a random
name for its write. A restored backup reuses version numbers but not stamps, so a reader follows
the log only from a version whose stamp it knows.

With transactions, a write and its log entry commit together. Without, the writer first lists its
changes under `pending`, and readers fetch those records on every search until the write is logged.
If the writer dies in between, readers still see correct data, and a later writer logs the changes.
"""

import secrets
from collections.abc import Callable, Sequence, Set
from typing import NamedTuple, TypeVar

from pymongo import ReturnDocument, UpdateOne

from executors.drivers.steps import Steps
from executors.observing import observer
from executors.stores.commits import note_commit
from executors.stores.index.tenant import Version
from executors.stores.mongo.driver import (
    DUPLICATE_KEY,
    Document,
    MongoDriver,
    MongoError,
    Pipeline,
    Session,
)
from executors.stores.mongo.reader import RecordReader
from executors.stores.mongo.schema import TENANTS
from executors.stores.mongo.transactions import in_transaction

T = TypeVar("T")

# Takes a session and the first of a run of unused sequence numbers, one for each record.
Write = Callable[[Session, int], Steps[T]]
# The id of a written record, the position of a deleted one, or None if no record needs reading.
LogEntry = str | int | None

UNKNOWN = ""  # a change to a record that the log may not name, so readers compare them all
LOG_LENGTH = 256  # short, because every write copies the log
# Neither format can follow the other's log. Finding none, a client compares all the records.
FORMAT_1_LOG = "log"
ABANDONED_AFTER_MS = 10 * 60 * 1000

_MOST_ABANDONED = 20  # logged by one write, which keeps its pipeline short


class EpochChangedError(Exception):
    """The tenant's epoch is not the one that a write required, so nothing was written."""


class Fence(NamedTuple):
    """Makes a write conditional on the tenant's epoch."""

    epoch: str
    # Runs before the write is logged if the epoch changed during it. Only without transactions.
    on_epoch_change: Callable[[], Steps[None]]


class Head(NamedTuple):
    version: Version  # its epoch is empty if the tenant has no head
    pending: list[LogEntry]
    pending_stamps: Set[str]
    # Ids that may have been written since `read_head`'s `since`; None if the log cannot tell.
    changed: list[str] | None
    deleted: list[int]  # the positions of records that may have been deleted since then
    has_state: bool
    has_unpublished: bool  # records of table rows: see `publishing`

    def is_at(self, version: Version) -> bool:
        """Whether data that was read at `version` is still current."""
        return self.version == version and not self.pending


def read_head(
    reader: RecordReader, since: Version | None = None, then_pending: Set[str] = frozenset()
) -> Steps[Head]:
    """`then_pending` has the stamps of the writes that were pending at `since`."""
    fields: Document = {"epoch": 1, "version": 1, "pending": 1, "state.era": 1}
    fields |= {"stamps": {"$slice": -1}, "appends.unpublished": 1}
    if since:
        behind = {"$min": [{"$subtract": [since.number, "$version"]}, 0]}
        start = {"$max": [behind, -LOG_LENGTH]}
        fields["changes"] = {"$slice": ["$changes", start]}
        fields[FORMAT_1_LOG] = {"$slice": 0}
        fields["stamps"] = {"$slice": ["$stamps", {"$subtract": [start, 1]}]}
    heads = reader.driver.collection(TENANTS, committed=reader.committed)
    head = (yield from heads.find_one({"_id": reader.tenant}, fields, session=reader.session)) or {}
    log, writes = head.get("changes") or [], head.get("pending", {})
    # Version 0 has no stamp, and nor has a write of format 1.
    stamps = [""] * (len(log) + 1) + (head.get("stamps") or [])
    version = Version(head.get("epoch", ""), head.get("version", 0), stamps[-1])
    before_log = Version(version.epoch, version.number - len(log), stamps[-len(log) - 1])
    pending = [change for write in writes.values() for change in write["ids"]]
    changes = dict.fromkeys([*log, *pending])
    complete = UNKNOWN not in changes and FORMAT_1_LOG not in head
    follows = complete and since == before_log and then_pending <= {*stamps, *writes}
    changed = [each for each in changes if isinstance(each, str)] if follows else None
    deleted = [int(each) for each in changes if isinstance(each, int)]
    unpublished = bool(head.get("appends", {}).get("unpublished"))
    return Head(version, pending, frozenset(writes), changed, deleted, "state" in head, unpublished)


def log_update(changes: Sequence[LogEntry]) -> Pipeline:
    """The update that logs one write in a head, which it creates if need be."""
    return [_logging({"$literal": list(changes[-LOG_LENGTH:])}, len(changes), _new_stamp())]


def update_heads(driver: MongoDriver, tenants: Document, update: Pipeline) -> Steps[None]:
    """Update the matching heads singly: `update_many` can miss one that changes shards."""
    heads = driver.collection(TENANTS)
    if found := (yield from heads.find(tenants, ["_id"])):
        yield from heads.bulk_write([UpdateOne(head, update) for head in found])


def _logging(changes: Document, count: int, stamp: str) -> Document:
    def extended(field: str, more: object, length: int) -> Document:
        return {"$slice": [{"$concatArrays": [{"$ifNull": [field, []]}, more]}, -length]}

    fields: Document = {
        "epoch": {"$ifNull": ["$epoch", secrets.token_hex(8)]},
        "version": {"$add": [{"$ifNull": ["$version", 0]}, count]},
    }
    if count:
        stamps = {"$literal": [stamp] * min(count, LOG_LENGTH + 1)}
        # After a write of format 1, each log would lack the other's entries, so both start anew.
        is_whole = {"$eq": [{"$type": f"${FORMAT_1_LOG}"}, "missing"]}
        fields["changes"] = {"$cond": [is_whole, extended("$changes", changes, LOG_LENGTH), []]}
        fields[FORMAT_1_LOG] = "$$REMOVE"
        fields["stamps"] = extended("$stamps", stamps, LOG_LENGTH + 1)
    return {"$set": fields}


def _logging_pending(stamp: str, count: int) -> Pipeline:
    """The changes are taken from the head, where a delete may have erased ids from them."""
    changes = {"$ifNull": [f"$pending.{stamp}.ids", [UNKNOWN] * count]}
    return [_logging(changes, count, stamp), {"$unset": f"pending.{stamp}"}]


def _new_stamp() -> str:
    return secrets.token_hex(7)


class Journal:
    def __init__(self, driver: MongoDriver, *, transactions: bool) -> None:
        self.transactions = transactions
        self._driver = driver

    def epoch(self, tenant: str) -> Steps[str]:
        """The tenant's epoch. Creates its head if there is none."""
        return str((yield from self._update(tenant, log_update([])))["epoch"])

    def commit(
        self, tenant: str, changes: Sequence[LogEntry], write: Write[T], fence: Fence | None = None
    ) -> Steps[T]:
        """Run `write` and log it. It must make only these changes, and be safe to retry."""
        if not self.transactions:
            return self._commit_without_transaction(tenant, changes, write, fence)

        def logged(session: Session) -> Steps[T]:
            # Update the head first, so that a conflicting transaction aborts before any work.
            head = yield from self._update(tenant, log_update(changes), fence, session)
            return (yield from write(session, head["version"] - len(changes) + 1))

        # Queueing our own writers is cheaper than letting their transactions abort each other.
        return self._driver.locked(("write", tenant), in_transaction(self._driver, logged))

    def confirm(self, tenant: str) -> Steps[None]:
        """Wait until what has been read of the tenant meets the write concern.

        An update that changes nothing waits for the server's latest write. It is `update_many`
        because the driver would retry `update_one` on a new primary, which may lack that write.
        """
        if self.transactions:
            heads = self._driver.collection(TENANTS)
            yield from heads.update_many({"_id": tenant}, {"$unset": {"no_such_field": 1}})

    def _commit_without_transaction(
        self, tenant: str, changes: Sequence[LogEntry], write: Write[T], fence: Fence | None
    ) -> Steps[T]:
        stamp = _new_stamp()
        entry = {"ids": {"$literal": list(changes)}, "since": "$$NOW"}
        mark_pending = [*log_update([]), {"$set": {f"pending.{stamp}": entry}}]
        head = yield from self._update(tenant, mark_pending, fence)
        yield from note_commit()  # each command of `write` takes effect by itself
        # A failed write stays pending: the server may yet be carrying it out.
        result = yield from retry_duplicate_key(lambda: write(None, head["version"] + 1))
        pending = head["pending"]
        cutoff = int(pending[stamp]["since"]) - ABANDONED_AFTER_MS
        abandoned = [other for other in pending if int(pending[other]["since"]) < cutoff]
        mark_done = [
            stage
            for each in (*abandoned[:_MOST_ABANDONED], stamp)
            for stage in _logging_pending(each, len(pending[each]["ids"]))
        ]
        try:
            yield from self._update(tenant, mark_done, fence)
        except EpochChangedError:
            assert fence
            yield from fence.on_epoch_change()
            yield from self._update(tenant, mark_done)
        return result

    def _update(
        self, tenant: str, update: Pipeline, fence: Fence | None = None, session: Session = None
    ) -> Steps[Document]:
        head: Document | None = yield from self._driver.collection(TENANTS).find_one_and_update(
            {"_id": tenant, "epoch": fence.epoch} if fence else {"_id": tenant},
            update,
            {"epoch": 1, "version": 1, "pending": 1},
            upsert=fence is None,
            return_document=ReturnDocument.AFTER,
            session=session,
        )
        if head is None:
            raise EpochChangedError
        return head


def retry_duplicate_key(write: Callable[[], Steps[T]], attempts: int = 10) -> Steps[T]:
    """Retry an upsert that lost a race to insert its id. The retry updates the document."""
    for _ in range(attempts - 1):
        try:
            return (yield from write())
        except MongoError as error:
            if error.code != DUPLICATE_KEY:
                raise
        observer.get().store_retried()
    return (yield from write())
