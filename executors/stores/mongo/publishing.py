"""Writes the records of a committed append, which wait inside its rows.

Their writer may die first. So whoever reads the tenant or deletes from it finishes the work, and
several clients may be at it together.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from executors.drivers.steps import Steps, call
from executors.stores.base import ModelChangedError
from executors.stores.mongo.appends import Appends
from executors.stores.mongo.documents import row_of
from executors.stores.mongo.driver import UNAUTHORISED, MongoDriver, MongoError
from executors.stores.mongo.schema import ROWS
from executors.stores.mongo.writes import RecordWriter
from executors.stores.rows import Row
from planner.filters import having

_PAGE = 250
_WAITING_FIELDS = {"waiting": 1, "unpublished": 1, "generation": 1}


def publish_for_reader(
    driver: MongoDriver, tenant: str, writer: Callable[[], Steps[RecordWriter]]
) -> Steps[bool]:
    """Returns whether records were waiting, and are now written."""
    if not (yield from Appends(driver, tenant).ledger()).unpublished:
        return False
    try:
        yield from publish((yield from writer()))
    except MongoError as error:
        if error.code != UNAUTHORISED:  # a user who may only read has to leave it to others
            raise
        return False
    return True


def publish(writer: RecordWriter) -> Steps[None]:
    """Write all the tenant's waiting records."""
    driver, tenant = writer.reader.driver, writer.reader.tenant
    appends = Appends(driver, tenant)
    for number in (yield from appends.ledger()).unpublished:
        # The lock spares this process's own threads and tasks from doing the work twice.
        yield from driver.locked(("publish", tenant), _publish(writer, number))
        yield from appends.cross_off("unpublished", number)


def _publish(writer: RecordWriter, number: int) -> Steps[None]:
    rows, tenant = writer.reader.driver.collection(ROWS), {"tenant": writer.reader.tenant}
    waiting = tenant | {"waiting": number}
    while page := (yield from rows.find(waiting, ["unpublished", "generation"], limit=_PAGE)):
        records = yield from call(list, (row_of(each["unpublished"]) for each in page))
        ids = [record.id for record in records]
        # One that is there may lack its passages, and is written again unless it has been edited.
        stored = {row.id: row.revision for row in (yield from writer.reader.with_ids(ids))}
        records = [each for each in records if stored.get(each.id, each.revision) == each.revision]
        yield from _put(replace(writer, generation=page[0].get("generation")), records)
        ours = tenant | {"record": {"$in": ids}}
        # Another client may have published a record and deleted it since we read the page.
        if gone := set(ids).difference((yield from rows.distinct("record", ours))):
            yield from writer.delete(having("id", "$in", *gone))
        yield from rows.update_many(ours, {"$unset": _WAITING_FIELDS})


def _put(writer: RecordWriter, records: Sequence[Row]) -> Steps[None]:
    try:
        yield from writer.put(records)
    except ModelChangedError:  # too late to refuse them; `reembed` gives them new vectors
        bare = [record._replace(passages=0, vectors=b"") for record in records]
        yield from replace(writer, generation=None).put(bare)
