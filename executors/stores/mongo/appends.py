"""Makes an append of table rows atomic, whatever its size, and without transactions.

The `appends` field of a tenant's head says which appends count. A writer takes a number, which is
listed as `open`, inserts rows that carry it, and commits by taking it off the list. A reader
ignores the rows whose numbers were open, or not yet given out, when it read the head.

An append that fails or is abandoned is listed as `aborted`, and its rows are deleted. The number
stays listed, because an insert may still be on its way. Dropping the tenant raises `first` above
every number. None of this changes the tenant's version.
"""

import secrets
from typing import NamedTuple

from pymongo import ReturnDocument

from executors.drivers.steps import Steps
from executors.stores.mongo.driver import Document, MongoDriver, Pipeline
from executors.stores.mongo.journal import ABANDONED_AFTER_MS, log_update, retry_duplicate_key
from executors.stores.mongo.schema import TENANTS
from executors.stores.table_rows import AppendsSeen

_IS_ABANDONED = {"$lt": ["$$this.since", {"$subtract": ["$$NOW", ABANDONED_AFTER_MS]}]}


class AppendLedger(NamedTuple):
    """The head's `appends` field."""

    first: int = 1
    last: int = 0
    open: tuple[Document, ...] = ()  # each has `number`, `key`, and `since` its last sign of life
    aborted: tuple[int, ...] = ()
    uncleared: tuple[int, ...] = ()  # those of `aborted` whose rows have yet to be deleted
    unpublished: tuple[int, ...] = ()  # committed, but their records have yet to be written

    @property
    def seen(self) -> AppendsSeen:
        unfinished = (*(each["number"] for each in self.open), *self.aborted)
        return AppendsSeen(self.first, self.last, unfinished)


class Appends:
    def __init__(self, driver: MongoDriver, tenant: str) -> None:
        self._heads = driver.collection(TENANTS)
        self._head: Document = {"_id": tenant}

    def ledger(self) -> Steps[AppendLedger]:
        return _ledger((yield from self._heads.find_one(self._head, ["appends"])))

    def begin(self, key: str | None) -> Steps[AppendLedger]:
        """Open an append, whose number is the ledger's `last`, and abort abandoned ones."""
        now = {"$multiply": [{"$toLong": "$$NOW"}, 1000]}
        entry = {
            "number": "$appends.last",
            "key": {"$literal": key or secrets.token_hex(8)},
            "since": "$$NOW",
        }
        update = [
            *log_update([]),
            *_aborting(_IS_ABANDONED),
            {"$set": {"appends.last": {"$max": [now, {"$add": ["$appends.last", 1]}]}}},
            {"$set": {"appends.first": {"$ifNull": ["$appends.first", "$appends.last"]}}},
            {"$set": {"appends.open": _extended("open", [entry])}},
        ]
        return (yield from retry_duplicate_key(lambda: self._update(update, upsert=True)))

    def keep_open(self, number: int) -> Steps[None]:
        """Show that the writer is alive."""
        renewal = {"$currentDate": {"appends.open.$.since": True}}
        yield from self._heads.update_one(self._open(number), renewal)

    def commit(self, number: int, key: str | None, *, has_records: bool) -> Steps[bool]:
        """Returns False if the append has been aborted. Aborts the others that have its key."""
        update: Pipeline = [
            {"$set": {"appends.open": _open_where({"$ne": ["$$this.number", number]})}},
            *_aborting({"$eq": ["$$this.key", {"$literal": key}]}),
        ]
        if has_records:
            update.append({"$set": {"appends.unpublished": _extended("unpublished", [number])}})
        return bool((yield from self._heads.update_one(self._open(number), update)).matched_count)

    def withdraw(self, number: int) -> Steps[None]:
        """Close an append that has inserted nothing."""
        yield from self._heads.update_one(
            self._head, {"$pull": {"appends.open": {"number": number}}}
        )

    def abort(self, number: int) -> Steps[None]:
        """Does nothing to an append that has committed."""
        update = _aborting({"$eq": ["$$this.number", number]})
        yield from self._heads.update_one(self._open(number), update)

    def abort_abandoned(self) -> Steps[AppendLedger]:
        return self._update(_aborting(_IS_ABANDONED))

    def abort_all(self) -> Steps[AppendLedger]:
        """Void every append so far, whether it has committed or not."""
        void = {"first": {"$add": ["$appends.last", 1]}, "last": "$appends.last"}
        # An expression replaces the field, where a plain object would be merged into it.
        return self._update([{"$set": {"appends": {"$mergeObjects": [void]}}}])

    def remove(self, last: int) -> Steps[None]:
        """Remove the ledger, unless an append after `last` has begun."""
        idle = self._head | {"appends.last": last}
        yield from self._heads.update_one(idle, {"$unset": {"appends": 1}})

    def cross_off(self, field: str, number: int) -> Steps[None]:
        yield from self._heads.update_one(self._head, {"$pull": {f"appends.{field}": number}})

    def _open(self, number: int) -> Document:
        return self._head | {"appends.open.number": number}

    def _update(self, update: Pipeline, *, upsert: bool = False) -> Steps[AppendLedger]:
        """Without `upsert`, a head that has no ledger is left alone."""
        ours = self._head if upsert else self._head | {"appends": {"$exists": True}}
        head = yield from self._heads.find_one_and_update(
            ours, update, ["appends"], upsert=upsert, return_document=ReturnDocument.AFTER
        )
        return _ledger(head)


def _ledger(head: Document | None) -> AppendLedger:
    return AppendLedger(**(head or {}).get("appends", {}))


def _extended(field: str, more: object) -> Document:
    return {"$concatArrays": [{"$ifNull": [f"$appends.{field}", []]}, more]}


def _open_where(test: Document) -> Document:
    return {"$filter": {"input": {"$ifNull": ["$appends.open", []]}, "cond": test}}


def _aborting(test: Document) -> Pipeline:
    numbers = {"$map": {"input": _open_where(test), "in": "$$this.number"}}
    fields = {f"appends.{name}": _extended(name, numbers) for name in ("aborted", "uncleared")}
    return [{"$set": fields | {"appends.open": _open_where({"$not": [test]})}}]
