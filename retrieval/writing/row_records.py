"""Keeps the record of a message or a decision in step with its row, which never changes."""

from operator import attrgetter

from executors.drivers.steps import Steps, call
from executors.stores.base import Rows, batched
from executors.stores.table_rows import ROW_RECORD_PREFIX, RowQuery
from planner.errors import InputError
from planner.fields import ACCESS_NAMES
from retrieval.backend.tenant_store import BATCH, TenantStore

_SEARCHABLE_TABLES = ("messages", "decisions")
# Changing one of these would leave the old text readable in the row, or by the wrong people.
_FIXED = ("text", "expires", *ACCESS_NAMES)
_fixed_values = attrgetter(*_FIXED)


def refuse_edits_of_row_records(store: TenantStore, new: Rows) -> Steps[None]:
    batches = batched((row for row in new if row.id.startswith(ROW_RECORD_PREFIX)), BATCH)
    while batch := (yield from call(lambda: next(batches, None))):
        wanted = {row.id: _fixed_values(row) for row in batch}
        for old in (yield from store.with_ids(wanted)):
            if _fixed_values(old) != wanted[old.id] and (
                table := (yield from _table(store, old.id))
            ):
                raise InputError(
                    f"record {old.id!r} stands for a row of {table}, so its {', '.join(_FIXED)} "
                    "cannot change: delete it, which deletes the row too, and append a new row"
                )


def _table(store: TenantStore, id: str) -> Steps[str | None]:
    """The table of a record's row. A user's own record may have the prefix, and has no row."""
    rows = yield from store.backend.store.table_rows(store.tenant)
    seen = yield from rows.snapshot()
    for table in _SEARCHABLE_TABLES:
        if (yield from rows.read(seen, RowQuery(table, record=id), None, 1)):
            return table
    return None
