"""The `Store` operations on a MongoDB database."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple

from executors.drivers.locks import Locks
from executors.drivers.steps import Steps
from executors.stores.base import Rows, State, StateEdit, Swap, TimeOrder, View
from executors.stores.index.expiry import Clock
from executors.stores.mongo import pipelines, schema
from executors.stores.mongo.connection import Connection
from executors.stores.mongo.driver import Document, MongoDriver
from executors.stores.mongo.dropping import drop_tenant
from executors.stores.mongo.epochs import Epochs, read_identity, replace_identity
from executors.stores.mongo.filters import all_of, stored
from executors.stores.mongo.journal import Journal
from executors.stores.mongo.publishing import publish, publish_for_reader
from executors.stores.mongo.reader import RecordReader, in_id_order
from executors.stores.mongo.search.indexes import SearchIndexes
from executors.stores.mongo.state import StateRows
from executors.stores.mongo.table_rows import MongoTableRows, count_by_tenant
from executors.stores.mongo.upgrade import upgrade
from executors.stores.mongo.views import Views
from executors.stores.mongo.writes import RecordWriter
from executors.stores.rows import Row
from executors.stores.table_rows import TableRows, row_record_ids
from planner.filters import Filter
from planner.settings import Settings
from planner.visibility import Viewer


class _Opened(NamedTuple):
    driver: MongoDriver
    journal: Journal
    epochs: Epochs
    search_indexes: SearchIndexes
    views: Views


class MongoStore:
    def __init__(self, connection: Connection, settings: Settings, clock: Clock) -> None:
        self._connection = connection
        self._settings, self._clock = settings, clock
        self._locks = Locks(asynchronous=connection.asynchronous)
        self._driver: MongoDriver | None = None
        self._opened: _Opened | None = None
        self._needs_upgrade = False  # which waits for a write, since a reader may not be allowed to

    def open(self) -> Steps[None]:
        yield from self._ready()

    def close(self) -> Steps[None]:
        return self._locks.holding("open", self._close(), always=True)

    def model(self, claim: Mapping[str, Any] | None = None) -> Steps[Mapping[str, Any] | None]:
        return (yield from read_identity((yield from self._ready()).driver, claim))

    def replace_model(self, old: Mapping[str, Any], new: Mapping[str, Any]) -> Steps[bool]:
        opened = yield from self._ready()
        replaced = yield from replace_identity(opened.driver, old, new)
        if replaced and new["dimensions"]:
            yield from opened.search_indexes.resize(new["dimensions"])
        return replaced

    def renew_epochs(self) -> Steps[None]:
        epochs = (yield from self._ready()).epochs
        yield from epochs.renew({})
        yield from epochs.await_pending()

    def put(
        self, tenant: str, rows: Rows, generation: str | None = None, viewer: Viewer | None = None
    ) -> Steps[None]:
        writer = yield from self._writer(tenant, generation)
        yield from writer.put(rows, viewer)

    def swap_each(
        self, tenant: str, swaps: Sequence[Swap], generation: str | None = None
    ) -> Steps[list[str]]:
        writer = yield from self._writer(tenant, generation)
        return (yield from writer.swap_each(swaps))

    def select(
        self, tenant: str, where: Filter, after: str | None = None, limit: int | None = None
    ) -> Steps[list[Row]]:
        reader = RecordReader((yield from self._ready()).driver, tenant)
        pipeline = in_id_order((yield from reader.query(where)), after, limit)
        return (yield from self._rows(reader, pipeline))

    def select_by_time(
        self, tenant: str, where: Filter, order: TimeOrder, limit: int
    ) -> Steps[list[Row]]:
        reader = RecordReader((yield from self._ready()).driver, tenant)
        query = yield from reader.query(where)
        if order.start:
            query = all_of(query, pipelines.beyond(*order.start, later=order.oldest_first, at=True))
        pipeline = pipelines.by_time(query, limit, newest=not order.oldest_first)
        return (yield from self._rows(reader, pipeline))

    def count(self, tenant: str, where: Filter) -> Steps[int]:
        yield from self._publish(tenant)
        reader = RecordReader((yield from self._ready()).driver, tenant)
        query = yield from reader.query(where)
        found = yield from reader.aggregate([{"$match": query}, {"$count": "records"}])
        return int(found[0]["records"]) if found else 0

    def delete(self, tenant: str, where: Filter) -> Steps[int]:
        writer = yield from self._writer(tenant)
        yield from publish(writer)  # or a record that matches could appear afterwards
        deleted = yield from writer.delete(where)
        yield from StateRows(writer.reader.driver, tenant).finish()
        if not deleted:
            yield from writer.journal.confirm(tenant)
        return deleted

    def confirm(self, tenant: str) -> Steps[None]:
        driver, journal, *_ = yield from self._upgraded()
        yield from StateRows(driver, tenant).finish()
        yield from journal.confirm(tenant)

    def evict_deleted(self, tenant: str) -> Steps[None]:
        yield from (yield from self._ready()).views.refresh(tenant)

    def drop(self, tenant: str) -> Steps[int]:
        driver, journal, epochs, _, views = yield from self._upgraded()
        dropped = yield from drop_tenant(RecordReader(driver, tenant), journal, epochs)
        views.forget(tenant)
        return dropped

    def tenants(self, expired_by: datetime | None = None) -> Steps[dict[str, int]]:
        driver = (yield from self._ready()).driver
        counting: list[Document] = [
            {"$sort": {"tenant": 1}},  # makes the server scan an index, not the records
            {"$group": {"_id": "$tenant", "records": {"$sum": 1}}},
            {"$sort": {"_id": 1}},
        ]
        if expired_by:
            counting.insert(0, {"$match": {"expires": {"$lte": stored(expired_by)}}})
        found = yield from driver.collection(schema.RECORDS).aggregate(counting)
        return {each["_id"]: each["records"] for each in found}

    def view(self, tenant: str, viewer: Viewer | None = None) -> Steps[View]:
        return (yield from (yield from self._ready()).views.of(tenant, viewer))

    def table_rows(self, tenant: str, viewer: Viewer | None = None) -> Steps[TableRows]:
        driver = (yield from self._ready()).driver
        return MongoTableRows(driver, tenant, viewer, partial(self._writer, tenant))

    def rows_by_tenant(self) -> Steps[dict[str, int]]:
        return (yield from count_by_tenant((yield from self._ready()).driver))

    def namespaces(self, tenant: str) -> Steps[list[str]]:
        return (yield from StateRows((yield from self._ready()).driver, tenant).namespaces())

    def read_state(
        self, tenant: str, namespace: str, name: str | None = None
    ) -> Steps[dict[str, State]]:
        rows = StateRows((yield from self._ready()).driver, tenant)
        return (yield from rows.read(namespace, name))

    def edit_state(self, tenant: str, edits: Sequence[StateEdit]) -> Steps[bool]:
        return (yield from StateRows((yield from self._upgraded()).driver, tenant).edit(edits))

    def _writer(self, tenant: str, generation: str | None = None) -> Steps[RecordWriter]:
        driver, journal, epochs, *_ = yield from self._upgraded()
        return RecordWriter(RecordReader(driver, tenant), journal, epochs, generation)

    def _rows(self, reader: RecordReader, pipeline: Sequence[Document]) -> Steps[list[Row]]:
        """Only a read that meets the record of a table's row pays for a look at the head."""
        rows = yield from reader.rows(pipeline)
        if row_record_ids(row.id for row in rows) and (yield from self._publish(reader.tenant)):
            return (yield from reader.rows(pipeline))
        return rows

    def _publish(self, tenant: str) -> Steps[bool]:
        driver = (yield from self._ready()).driver
        return (yield from publish_for_reader(driver, tenant, partial(self._writer, tenant)))

    def _upgraded(self) -> Steps[_Opened]:
        opened = yield from self._ready()
        if self._needs_upgrade:
            yield from upgrade(opened.driver, opened.journal, opened.epochs)
            self._needs_upgrade = False
        return opened

    def _ready(self) -> Steps[_Opened]:
        """Opens the store if need be, since another thread whose `open` failed may close it."""
        return self._opened or (yield from self._locks.holding("open", self._open()))

    def _open(self) -> Steps[_Opened]:
        if self._opened:
            return self._opened
        driver = self._driver = self._driver or self._connection.open()
        hello = yield from driver.call(driver.database.command, "hello")
        replicated = "setName" in hello or hello.get("msg") == "isdbgrid"
        self._needs_upgrade = (yield from schema.prepare(driver)) < schema.FORMAT_VERSION
        # Search nodes follow a change stream, which a standalone does not have.
        possible = replicated and self._settings.search_nodes != "never"
        search_indexes = SearchIndexes(driver, possible=possible)
        views = Views(driver, search_indexes, self._settings, self._clock, self._publish)
        journal = Journal(driver, transactions=replicated)
        self._opened = _Opened(driver, journal, Epochs(driver, journal), search_indexes, views)
        return self._opened

    def _close(self) -> Steps[None]:
        driver, self._driver, self._opened = self._driver, None, None
        if driver:
            yield from self._connection.close(driver)
