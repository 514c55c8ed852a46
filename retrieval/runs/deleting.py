"""Deletes a run."""

from executors.drivers.steps import Steps
from executors.stores.table_rows import RowQuery
from planner.filters import having
from retrieval.backend.tenant_store import BATCH, TenantStore
from retrieval.runs.reading import RowReader
from retrieval.runs.records import SEARCHABLE
from retrieval.writing.writes import remove


def delete_run(store: TenantStore, run: str) -> Steps[int]:
    """The records go first, each with its row, so that an interrupted delete can be repeated."""
    reader = yield from RowReader.open(store)
    deleted = 0
    for table in SEARCHABLE:
        query, after = RowQuery(table.value, run), None
        while rows := (yield from reader.rows.read(reader.seen, query, after, BATCH)):
            deleted += yield from remove(store, having("id", "$in", *(x.record for x in rows)))
            after = rows[-1].place
    return deleted + (yield from reader.rows.delete(reader.seen, run))
