"""A tenant's state rows, with a compare-and-set that is all or none even without transactions.

An edit takes effect in one write to the tenant's head, which holds it until it has been copied to
the rows. Readers lay it over the rows meanwhile, and the next editor finishes an interrupted copy.
A late copy does no harm: it replaces only lower revisions, and a removed row leaves a blank one.
"""

import json
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pymongo import UpdateOne

from executors.drivers.steps import Steps
from executors.stores.base import State, StateEdit
from executors.stores.mongo.documents import document_id
from executors.stores.mongo.driver import DUPLICATE_KEY, Document, Driver, MongoError
from executors.stores.mongo.journal import despite_rivals, log_update
from executors.stores.mongo.schema import PRIMARY_INDEX, STATE, TENANTS


class _Ledger(NamedTuple):
    """The head's `state` field."""

    era: int  # the first revision since the tenant was last dropped; rows of others are dead
    revision: int
    edits: Sequence[Document] = ()  # of that revision, if they may not be in the rows yet


@dataclass(frozen=True, slots=True)
class StateRows:
    driver: Driver
    tenant: str

    def namespaces(self) -> Steps[list[str]]:
        _, rows = yield from self._snapshot(lambda era: {})
        return sorted({namespace for namespace, _ in rows})

    def read(self, namespace: str) -> Steps[dict[str, State]]:
        _, rows = yield from self._snapshot(lambda era: {"namespace": namespace})
        return {
            name: State(json.loads(row["value"]), row["revision"])
            for (space, name), row in rows.items()
            if space == namespace
        }

    def edit(self, edits: Sequence[StateEdit]) -> Steps[bool]:
        values = {(edit.namespace, edit.name): edit.value for edit in edits}
        changes = [
            {
                "namespace": space,
                "name": name,
                "value": None if value is None else json.dumps(value),
            }
            for (space, name), value in values.items()
        ]

        def touched(era: int) -> Document:
            return {"_id": {"$in": [document_id(self.tenant, era, *place) for place in values]}}

        while True:  # an attempt is lost only to another edit that succeeded
            old, rows = yield from self._snapshot(touched)
            for namespace, name, expected, _ in edits:
                if rows.get((namespace, name), {}).get("revision") != expected:
                    return False
            if old:
                yield from self._copy(old)
                new = _Ledger(old.era, old.revision + 1, changes)
            else:  # counting from the clock, so that a dropped tenant's revisions do not return
                new = _Ledger(now := _microseconds(), now, changes)
            if (yield from self._replace(old, new)):
                yield from self._copy(new)
                return True

    def drop(self) -> Steps[None]:
        now, driver = _microseconds(), self.driver
        update = log_update([None]) | {"$unset": {"state": 1}}
        forget = driver.collection(TENANTS).find_one_and_update
        head = yield from driver.call(forget, {"_id": self.tenant}, update, {"state.era": 1})
        era = (head or {}).get("state", {}).get("era", now)
        dead = {"tenant": self.tenant, "era": {"$lte": max(era, now)}}
        yield from driver.call(driver.collection(STATE).delete_many, dead)

    def _snapshot(
        self, query: Callable[[int], Document]
    ) -> Steps[tuple[_Ledger | None, dict[tuple[str, str], Document]]]:
        """The rows that match the era's `query`, and maybe others, as they were at one moment."""
        ledger = yield from self._ledger()
        while ledger:
            stored = yield from self.driver.aggregate(
                self.driver.collection(STATE),
                [{"$match": {"tenant": self.tenant, "era": ledger.era, **query(ledger.era)}}],
            )
            latest = yield from self._ledger()
            if latest and latest.revision == ledger.revision:
                laid_over = (edit | {"revision": ledger.revision} for edit in ledger.edits)
                rows = {(row["namespace"], row["name"]): row for row in (*stored, *laid_over)}
                return latest, {at: row for at, row in rows.items() if row["value"] is not None}
            ledger = latest
        return None, {}

    def _ledger(self) -> Steps[_Ledger | None]:
        find_one = self.driver.collection(TENANTS).find_one
        head = yield from self.driver.call(find_one, {"_id": self.tenant}, ["state"])
        return _Ledger(**head["state"]) if head and "state" in head else None

    def _replace(self, old: _Ledger | None, new: _Ledger) -> Steps[bool]:
        update = log_update([None]) | {"$set": {"state": new._asdict()}}
        update_one = self.driver.collection(TENANTS).update_one
        try:
            result = yield from self.driver.call(update_one, self._at(old), update, upsert=not old)
        except MongoError as error:
            if error.code != DUPLICATE_KEY:  # the head exists, and has state after all
                raise
            return False
        return bool(result.matched_count or result.did_upsert)

    def _copy(self, ledger: _Ledger) -> Steps[None]:
        if not ledger.edits:
            return
        driver, upserts = self.driver, [self._upsert(ledger, edit) for edit in ledger.edits]
        yield from despite_rivals(lambda: driver.call(driver.collection(STATE).bulk_write, upserts))
        copied = {"$unset": {"state.edits": 1}}
        yield from driver.call(driver.collection(TENANTS).update_one, self._at(ledger), copied)

    def _upsert(self, ledger: _Ledger, edit: Document) -> UpdateOne:
        id = document_id(self.tenant, ledger.era, edit["namespace"], edit["name"])
        place = {"_id": id, "tenant": self.tenant}
        row = place | edit | {"era": ledger.era, "revision": ledger.revision}
        newer = {"$cond": [{"$lt": ["$revision", ledger.revision]}, {"$literal": row}, "$$ROOT"]}
        return UpdateOne(place, [{"$replaceWith": newer}], upsert=True, hint=PRIMARY_INDEX)

    def _at(self, ledger: _Ledger | None) -> Document:
        revision = ledger.revision if ledger else {"$exists": False}
        return {"_id": self.tenant, "state.revision": revision}


def _microseconds() -> int:
    return time.time_ns() // 1000
