"""A tenant's state rows, with a compare-and-set that is atomic even without transactions.

An edit commits in one write to the tenant's head, which holds it until it has been copied to the
rows. Meanwhile readers overlay it on the rows, and the next editor finishes an interrupted copy.

A removed row is deleted, so a slow copier could insert it again. An inserted row therefore lists
its `copiers`, and readers ignore it until one of them has seen that the edit is still the latest.
If it is not, the copier deletes the row, or the next editor does.
Otherwise a late copy is harmless, because it changes only rows of lower revisions.
"""

import json
import secrets
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from pymongo import DeleteOne, UpdateOne

from executors.drivers.steps import Steps
from executors.stores.base import State, StateEdit
from executors.stores.commits import note_commit
from executors.stores.mongo.documents import document_id
from executors.stores.mongo.driver import DUPLICATE_KEY, Document, MongoDriver, MongoError
from executors.stores.mongo.journal import log_update, retry_duplicate_key
from executors.stores.mongo.schema import PRIMARY_INDEX, STATE, TENANTS

_BY_ID: Document = {"hint": PRIMARY_INDEX}


class _StateHead(NamedTuple):
    """The head's `state` field."""

    era: int  # the first revision since the tenant was last dropped; rows of other eras are ignored
    revision: int
    edits: Sequence[Document] = ()  # the latest revision's, until they are copied to the rows


class StateRows:
    def __init__(self, driver: MongoDriver, tenant: str) -> None:
        self._heads, self._rows = driver.collection(TENANTS), driver.collection(STATE)
        self._head: Document = {"_id": tenant}
        self.tenant = tenant

    def namespaces(self) -> Steps[list[str]]:
        _, rows = yield from self._snapshot(lambda era: {})
        return sorted({namespace for namespace, _ in rows})

    def read(self, namespace: str, only: str | None = None) -> Steps[dict[str, State]]:
        def wanted(era: int) -> Document:
            if only is None:
                return {"namespace": namespace}
            return {"_id": document_id(self.tenant, era, namespace, only)}

        _, rows = yield from self._snapshot(wanted)
        return {
            name: State(json.loads(row["value"]), row["revision"])
            for (space, name), row in rows.items()
            if space == namespace and only in (None, name)
        }

    def edit(self, edits: Sequence[StateEdit]) -> Steps[bool]:
        values = {(edit.namespace, edit.name): edit.value for edit in edits}
        changes = [
            {"namespace": space, "name": name, "value": None if new is None else json.dumps(new)}
            for (space, name), new in values.items()
        ]

        def touched(era: int) -> Document:
            return {"_id": {"$in": [document_id(self.tenant, era, *place) for place in values]}}

        while True:  # an attempt fails only if another edit succeeded
            old, rows = yield from self._snapshot(touched)
            for namespace, name, expected, _ in edits:
                if rows.get((namespace, name), {}).get("revision") != expected:
                    return False
            if old:
                yield from self._finish(old)
                new = _StateHead(old.era, old.revision + 1, changes)
            else:  # start from the clock, so that a dropped tenant's revisions are not reused
                new = _StateHead(now := _microseconds(), now, changes)
            if (yield from self._replace(old, new)):
                yield from note_commit()
                yield from self._copy(new, inserts=not rows.keys() >= values.keys())
                return True

    def finish(self) -> Steps[None]:
        """Finish the work of interrupted editors, which can hold the names of removed rows."""
        if current := (yield from self._read_head()):
            yield from self._finish(current)

    def drop(self) -> Steps[None]:
        now = _microseconds()
        update = [*log_update([None]), {"$unset": "state"}]
        head = yield from self._heads.find_one_and_update(self._head, update, {"state.era": 1})
        yield from note_commit()
        era = (head or {}).get("state", {}).get("era", now)
        yield from self._rows.delete_many({"tenant": self.tenant, "era": {"$lte": max(era, now)}})

    def _snapshot(
        self, query: Callable[[int], Document]
    ) -> Steps[tuple[_StateHead | None, dict[tuple[str, str], Document]]]:
        """A consistent snapshot of the rows that match `query(era)`. It may include others."""
        current = yield from self._read_head()
        while current:
            wanted = {"tenant": self.tenant, "era": current.era, **query(current.era)}
            stored = yield from self._rows.aggregate([{"$match": wanted | {"copiers": None}}])
            latest = yield from self._read_head()
            if latest and latest.revision == current.revision:
                overlay = (edit | {"revision": current.revision} for edit in current.edits)
                rows = {(row["namespace"], row["name"]): row for row in (*stored, *overlay)}
                return latest, {at: row for at, row in rows.items() if row["value"] is not None}
            current = latest
        return None, {}

    def _read_head(self) -> Steps[_StateHead | None]:
        head = yield from self._heads.find_one(self._head, ["state"])
        return _StateHead(**head["state"]) if head and "state" in head else None

    def _replace(self, old: _StateHead | None, new: _StateHead) -> Steps[bool]:
        update = [*log_update([None]), {"$set": {"state": {"$literal": new._asdict()}}}]
        try:
            result = yield from self._heads.update_one(self._at(old), update, upsert=not old)
        except MongoError as error:
            if error.code != DUPLICATE_KEY:  # the head exists, and has state after all
                raise
            return False
        return bool(result.matched_count or result.did_upsert)

    def _finish(self, current: _StateHead) -> Steps[None]:
        yield from self._copy(current)
        # Earlier edits were confirmed before this one committed, so these rows came too late.
        earlier = {"tenant": self.tenant, "era": current.era, "revision": {"$lt": current.revision}}
        late = earlier | {"copiers": {"$exists": True}}
        if found := (yield from self._rows.find(late, ["_id"])):
            yield from self._rows.bulk_write([DeleteOne(row | late, **_BY_ID) for row in found])

    def _copy(self, current: _StateHead, *, inserts: bool = True) -> Steps[None]:
        """Pass `inserts=False` if every row was there when the edit committed."""
        if not current.edits:
            return
        copier, ours = secrets.token_hex(8), {"revision": current.revision}
        writes = [self._write(current, edit, copier) for edit in current.edits]
        yield from retry_duplicate_key(lambda: self._rows.bulk_write(writes))
        kept = [self._place(current, edit) for edit in current.edits if edit["value"] is not None]
        if kept and not (yield from self._heads.find_one(self._at(current), ["_id"])):
            # Another editor has finished this copy, so what is still unconfirmed came too late.
            late = ours | {"copiers": {"$exists": True}}
            yield from self._rows.bulk_write([DeleteOne(at | late, **_BY_ID) for at in kept])
            return
        if kept and inserts:
            mine, confirm = ours | {"copiers": copier}, {"$unset": {"copiers": 1}}
            yield from self._rows.bulk_write(
                [UpdateOne(at | mine, confirm, **_BY_ID) for at in kept]
            )
        yield from self._heads.update_one(self._at(current), {"$unset": {"state.edits": 1}})

    def _write(self, current: _StateHead, edit: Document, copier: str) -> UpdateOne | DeleteOne:
        place = self._place(current, edit)
        if edit["value"] is None:
            return DeleteOne(place | {"revision": {"$lt": current.revision}}, **_BY_ID)
        row = {"$literal": place | edit | {"era": current.era, "revision": current.revision}}
        confirmed = {"$and": ["$revision", {"$not": "$copiers"}]}
        copiers = {"$concatArrays": [{"$ifNull": ["$copiers", []]}, [copier]]}
        newer = {"$cond": [{"$lt": ["$revision", current.revision]}, row, "$$ROOT"]}
        stored = {"$mergeObjects": [newer, {"$cond": [confirmed, {}, {"copiers": copiers}]}]}
        return UpdateOne(place, [{"$replaceWith": stored}], upsert=True, **_BY_ID)

    def _place(self, current: _StateHead, edit: Document) -> Document:
        id = document_id(self.tenant, current.era, edit["namespace"], edit["name"])
        return {"_id": id, "tenant": self.tenant}

    def _at(self, current: _StateHead | None) -> Document:
        revision = current.revision if current else {"$exists": False}
        return self._head | {"state.revision": revision}


def _microseconds() -> int:
    return time.time_ns() // 1000
