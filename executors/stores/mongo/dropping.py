"""Removes all that the store holds of a tenant."""

from executors.drivers.steps import Steps
from executors.stores.mongo.driver import Document
from executors.stores.mongo.epochs import Epochs
from executors.stores.mongo.erasure import erasing_all_ids
from executors.stores.mongo.journal import Journal, read_head
from executors.stores.mongo.reader import RecordReader
from executors.stores.mongo.schema import TENANTS
from executors.stores.mongo.state import StateRows
from executors.stores.mongo.table_rows import drop_rows
from executors.stores.mongo.writes import RecordWriter


def drop_tenant(reader: RecordReader, journal: Journal, epochs: Epochs) -> Steps[int]:
    """Returns how many records there were."""
    yield from drop_rows(reader.driver, reader.tenant)  # first, or waiting records could come back
    dropped = yield from RecordWriter(reader, journal, epochs).clear()
    yield from StateRows(reader.driver, reader.tenant).drop()
    heads = reader.driver.collection(TENANTS)
    yield from heads.update_one({"_id": reader.tenant}, erasing_all_ids())
    # The head holds the tenant's name, so delete it too, unless a write has begun.
    epoch, number, *_ = (yield from read_head(reader)).version
    if not (yield from reader.ids(reader.matching(), 1)):
        idle: Document = {"pending": {"$in": [{}, None]}, "state": None, "appends": None}
        head = {"_id": reader.tenant, "epoch": epoch, "version": number, **idle}
        yield from heads.delete_one(head)
    return dropped
