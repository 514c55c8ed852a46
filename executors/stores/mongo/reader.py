"""Reads one tenant's records."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from executors.drivers.steps import Steps, call
from executors.stores.index.tenant import Version
from executors.stores.mongo.documents import ROW_FIELDS, row_of, without_vectors
from executors.stores.mongo.driver import LONGEST_MS, Document, MongoDriver, Session
from executors.stores.mongo.filters import all_of, exactly, translated
from executors.stores.mongo.schema import RECORDS, TENANTS
from executors.stores.rows import Row
from planner.filters import Filter

ONLY_IDS = {"$project": {"_id": 0, "id": 1}}

_PAGE = 2000
_GRACE_SECONDS = 1.0  # so that the caller's deadline expires before the server's


@dataclass(frozen=True, slots=True)
class RecordReader:
    driver: MongoDriver
    tenant: str
    session: Session = None
    committed: bool = False  # read at "majority", which no failover rolls back
    timeout: float | None = None  # seconds, sent to the server as maxTimeMS
    seen: Version | None = None  # if set, records of a later epoch are read without their vectors
    visible: Document | None = None  # if set, a query that hides the other records

    @property
    def scope(self) -> Document:
        """The query for all the records that this reader may see."""
        return {"tenant": self.tenant, **(self.visible or {})}

    def only(self, where: Filter) -> "RecordReader":
        """A reader that sees just those of this one's records that match."""
        # Under `$and`, because callers add keys to the scope, `$or` among them.
        parts = [each for each in (self.visible, translated(where, exactly)) if each]
        return replace(self, visible={"$and": parts}) if where else self

    def matching(self, where: Filter = Filter(), *more: Document) -> Document:
        return all_of(self.scope, translated(where, exactly), *more)

    def query(self, where: Filter) -> Steps[Document]:
        """`matching`, off the event loop, since a caller's filter can be large."""
        return call(self.matching, where)

    def among(self, ids: Sequence[str]) -> Document:
        return {**self.scope, "id": {"$in": list(ids)}}

    def aggregate(self, pipeline: Sequence[Document], name: str = RECORDS) -> Steps[list[Document]]:
        options: dict[str, Any] = {"session": self.session}
        if self.timeout is not None:
            options["maxTimeMS"] = min(int((self.timeout + _GRACE_SECONDS) * 1000), LONGEST_MS)
        return self.driver.collection(name, committed=self.committed).aggregate(pipeline, **options)

    def rows(self, pipeline: Sequence[Document]) -> Steps[list[Row]]:
        found = yield from self._records([*pipeline, {"$project": ROW_FIELDS}])
        return (yield from call(list, map(row_of, found)))

    def with_ids(self, ids: Sequence[str]) -> Steps[list[Row]]:
        return self.rows([{"$match": self.among(ids)}])

    def ids(self, query: Document, limit: int) -> Steps[list[str]]:
        found = yield from self.aggregate([{"$match": query}, {"$limit": limit}, ONLY_IDS])
        return [document["id"] for document in found]

    def positions(self, query: Document, limit: int) -> Steps[dict[str, int]]:
        """`ids`, each with its record's position."""
        fields = {"$project": {"_id": 0, "id": 1, "position": 1}}
        found = yield from self.aggregate([{"$match": query}, {"$limit": limit}, fields])
        return {document["id"]: document["position"] for document in found}

    def absent(self, ids: Sequence[str]) -> Steps[list[str]]:
        """Those of the ids that no record has."""
        present = (yield from self.ids(self.among(ids), len(ids))) if ids else ()
        return list(set(ids).difference(present))

    def scan(
        self,
        query: Document,
        fields: Document,
        take: Callable[[list[Document]], object],
        after: str = "",
    ) -> Steps[None]:
        """Call `take` off the event loop with each page of matches. No cursor stays open."""
        while True:
            pipeline = [*in_id_order(query, after, _PAGE), {"$project": fields}]
            if page := (yield from self._records(pipeline)):
                yield from call(take, page)
            if len(page) < _PAGE:
                return
            after = page[-1]["id"]

    def _records(self, pipeline: Sequence[Document]) -> Steps[list[Document]]:
        """Run `pipeline`, and drop any vectors of a model that was adopted after `seen`."""
        found = yield from self.aggregate(pipeline)
        if not (seen := self.seen) or all(each.get("sequence", 0) <= seen.number for each in found):
            return found
        head: list[Document] = [
            {"$match": {"_id": self.tenant, "epoch": seen.epoch}},
            {"$project": {"_id": 1}},
        ]
        if (yield from self.aggregate(head, TENANTS)):
            return found
        return [without_vectors(d) if d["sequence"] > seen.number else d for d in found]


def in_id_order(query: Document, after: str | None, limit: int | None) -> list[Document]:
    """MongoDB compares the bytes of UTF-8, which is the order of code points."""
    later = {"id": {"$gt": after}} if after else {}
    cut = [] if limit is None else [{"$limit": min(limit, 2**63 - 1)}]
    return [{"$match": all_of(query, later)}, {"$sort": {"id": 1}}, *cut]
