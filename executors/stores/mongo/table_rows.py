"""The rows of typed tables in MongoDB. `appends` explains what makes an append atomic."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from pymongo import InsertOne

from executors.drivers.steps import Deadline, Steps, call
from executors.errors import StoreError
from executors.stores.base import ModelChangedError
from executors.stores.commits import note_commit
from executors.stores.mongo.appends import AppendLedger, Appends
from executors.stores.mongo.driver import Document, MongoDriver, Pipeline
from executors.stores.mongo.filters import all_of, exactly, translated
from executors.stores.mongo.publishing import publish, publish_for_reader
from executors.stores.mongo.row_documents import (
    KEPT_FIELDS,
    committed,
    kept_row,
    of_append,
    ranges,
    row_documents,
)
from executors.stores.mongo.schema import ROWS, TENANTS
from executors.stores.mongo.writes import RecordWriter
from executors.stores.table_rows import (
    PAGE_CHARACTERS,
    AppendsSeen,
    KeptRow,
    RowAppend,
    RowCount,
    RowPlace,
    RowQuery,
)
from planner.visibility import Viewer

_BATCH_ROWS = 5000
_BATCH_BYTES = 8 << 20
_RENEWAL_SECONDS = 30.0  # far less than it takes for an append to count as abandoned


@dataclass(frozen=True)
class MongoTableRows:
    driver: MongoDriver
    tenant: str
    viewer: Viewer | None
    writer: Callable[[], Steps[RecordWriter]]  # which upgrades the store first

    def append(self, append: RowAppend, generation: str | None) -> Steps[bool]:
        writer, appends = (yield from self.writer()), Appends(self.driver, self.tenant)
        ledger = yield from appends.begin(append.key)
        try:
            yield from self._clear(ledger)
            if (yield from self._is_taken(append.key, ledger)):
                yield from appends.withdraw(ledger.last)
                yield from publish(writer)
                return False
            has_records = yield from self._insert(append, ledger.last, generation)
            if generation is not None and not (yield from writer.epochs.is_current(generation)):
                raise ModelChangedError
            stored = yield from appends.commit(ledger.last, append.key, has_records=has_records)
        except GeneratorExit:  # the driver is gone, so no more steps can run
            raise
        except BaseException:
            with suppress(StoreError):  # a later append finds it abandoned
                yield from appends.abort(ledger.last)
                yield from self._clear((yield from appends.ledger()))
            raise
        if not stored:
            yield from self._lost(append.key, ledger.last)
        yield from note_commit()
        if has_records:
            yield from publish(writer)
        return stored

    def snapshot(self) -> Steps[AppendsSeen]:
        ledger = yield from Appends(self.driver, self.tenant).ledger()
        if ledger.unpublished:  # or a row could be read whose record cannot
            yield from publish_for_reader(self.driver, self.tenant, self.writer)
        return ledger.seen

    def read(
        self, seen: AppendsSeen, query: RowQuery, after: RowPlace | None, limit: int
    ) -> Steps[list[KeptRow]]:
        found: list[Document] = []
        rows = self.driver.collection(ROWS)
        # Left to choose, the server may reuse a plan that was quick for a small run.
        index = "by_record" if query.record else "by_lookup" if query.lookup else "by_place"
        for tests in ranges(query, after):
            if len(found) < limit and (room := PAGE_CHARACTERS - sum(map(_size, found))) > 0:
                pipeline: Pipeline = [
                    {"$match": self._shown(seen, tests)},
                    {"$sort": {"run": 1, "place": 1}},
                    {"$limit": limit - len(found)},
                    {"$project": dict.fromkeys(KEPT_FIELDS, 1)},
                ]
                found += yield from rows.aggregate_up_to(pipeline, room, _size, hint=index)
        return (yield from call(list, map(kept_row, found)))

    def counts(self, seen: AppendsSeen) -> Steps[list[RowCount]]:
        grouping = {"$group": {"_id": {"run": "$run", "table": "$table"}, "rows": {"$sum": 1}}}
        pipeline = [{"$match": self._shown(seen)}, grouping]
        groups = yield from self.driver.collection(ROWS).aggregate(pipeline)
        return sorted(RowCount(**each["_id"], rows=each["rows"]) for each in groups)

    def delete(self, seen: AppendsSeen, run: str) -> Steps[int]:
        yield from self.writer()
        yield from self._clear((yield from Appends(self.driver, self.tenant).abort_abandoned()))
        rows = self.driver.collection(ROWS)
        return int((yield from rows.delete_many(self._shown(seen, {"run": run}))).deleted_count)

    def _shown(self, seen: AppendsSeen, *more: Document) -> Document:
        visible = translated(self.viewer.filter, exactly) if self.viewer else {}
        return all_of({"tenant": self.tenant}, committed(seen), visible, *more)

    def _is_taken(self, key: str | None, ledger: AppendLedger) -> Steps[bool]:
        keyed = {"tenant": self.tenant, "key": key, **committed(ledger.seen)}
        return bool(key and (yield from self.driver.collection(ROWS).find_one(keyed, ["_id"])))

    def _insert(self, append: RowAppend, number: int, generation: str | None) -> Steps[bool]:
        """Returns whether any row has a record to publish."""
        documents = row_documents(self.tenant, append, number, generation)
        has_records, renewal = False, Deadline(_RENEWAL_SECONDS)
        while batch := (yield from call(_next_batch, documents)):
            has_records = has_records or any("unpublished" in each for each in batch)
            yield from self.driver.collection(ROWS).bulk_write(list(map(InsertOne, batch)))
            if not renewal.remaining:
                yield from Appends(self.driver, self.tenant).keep_open(number)
                renewal = Deadline(_RENEWAL_SECONDS)
        return has_records

    def _lost(self, key: str | None, number: int) -> Steps[None]:
        """Clean up after an append that was aborted. Raises unless a twin with its key won."""
        yield from self._delete_append(number)
        ledger = yield from Appends(self.driver, self.tenant).ledger()
        if not (yield from self._is_taken(key, ledger)):
            raise StoreError(
                "no row was stored, because the tenant was dropped during the append, or the "
                "append stalled for minutes: repeat it"
            )

    def _clear(self, ledger: AppendLedger) -> Steps[None]:
        for number in ledger.uncleared:
            yield from self._delete_append(number)
            yield from Appends(self.driver, self.tenant).cross_off("uncleared", number)

    def _delete_append(self, number: int) -> Steps[None]:
        yield from self.driver.collection(ROWS).delete_many(of_append(self.tenant, number))


def count_by_tenant(driver: MongoDriver) -> Steps[dict[str, int]]:
    counts, heads = {}, driver.collection(TENANTS)
    for head in (yield from heads.find({"appends": {"$ne": None}}, ["appends"])):
        ours = {"tenant": head["_id"], **committed(AppendLedger(**head["appends"]).seen)}
        if rows := (yield from driver.collection(ROWS).count_documents(ours)):
            counts[head["_id"]] = rows
    return counts


def drop_rows(driver: MongoDriver, tenant: str) -> Steps[None]:
    appends, rows = Appends(driver, tenant), driver.collection(ROWS)
    # A writer that outlived an earlier drop may have left rows, and no ledger to void them by.
    if not (yield from appends.ledger()).last:
        if not (yield from rows.find_one({"tenant": tenant}, ["_id"])):
            return
        yield from appends.begin(None)
    last = (yield from appends.abort_all()).last
    yield from note_commit()
    yield from rows.delete_many({"tenant": tenant, "append": {"$lte": last}})
    yield from appends.remove(last)


def _size(document: Document) -> int:
    return len(document["body"])


def _next_batch(documents: Iterator[Document]) -> list[Document]:
    batch, size = [], 0
    for document in islice(documents, _BATCH_ROWS):
        batch.append(document)
        size += _size(document) + document.get("unpublished", {}).get("size", 0)
        if size >= _BATCH_BYTES:
            break
    return batch
