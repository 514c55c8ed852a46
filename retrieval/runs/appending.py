"""Appends rows. All are checked first, then their records are embedded, then all is stored."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from datetime import datetime
from functools import partial
from itertools import islice, repeat
from typing import NamedTuple

from executors.drivers.steps import Steps, call
from executors.records import Record
from executors.stores.rows import Row
from executors.stores.table_rows import RowAppend, RowBatch
from planner.checks import check_name
from retrieval.backend import TenantStore
from retrieval.runs.access import AGENT_COLUMNS, accesses_of
from retrieval.runs.records import SEARCHABLE, record_of
from retrieval.runs.replay import call_digest
from retrieval.tables import TableDescriptor, TableName, hash_row
from retrieval.tables.checking import CheckedRows, check_list_of_rows, check_rows
from retrieval.writing.drafts import Draft, stamp
from retrieval.writing.spool import Spool
from retrieval.writing.writes import rows_for, unless_model_changed

DEFAULT_RUN = "default"

_BATCH = 2000  # rows held in memory at a time


class RowOrigin(NamedTuple):
    """What a row had in the store from which it was exported."""

    owner: str | None = None  # a viewer who loads the row owns it regardless
    record: str | None = None  # if set, no record is made: the caller stores the one with this id


class PreparedAppend(NamedTuple):
    append: RowAppend
    rows: int
    embedded: list[Row]  # the first record that has vectors, which tells the model that made all


def prepare_append(
    files: ExitStack,
    store: TenantStore,
    table: TableDescriptor,
    rows: Iterable[object],
    run: str,
    id: str | None = None,
    origins: Iterable[RowOrigin] = repeat(RowOrigin()),
) -> Steps[PreparedAppend]:
    """Check and embed any number of rows, and store nothing. `files` holds what memory cannot."""
    run, viewer = check_name("run", run), store.viewer.name if store.viewer else None
    # Each viewer has their own ids, or one could learn of another's hidden append.
    key = None if id is None else hash_row([table.name, run, viewer, check_name("id", id)])
    checker = _RowChecker(table, run, viewer, store.backend.now(), iter(origins))
    batches, drafts = Spool[RowBatch](files), Spool[list[Record]](files)
    count = yield from call(checker.check, rows, batches, drafts)
    yield from store.backend.ready()
    embedded: list[Row] = []
    if table.name in SEARCHABLE:
        batches, embedded = yield from _with_records(files, store, batches, drafts)
    version = (table.version.major, table.version.minor)
    return PreparedAppend(RowAppend(version, batches, key), count, embedded)


def commit_append(store: TenantStore, prepared: PreparedAppend) -> Steps[int]:
    """Store all the rows or none, and return how many."""
    if not prepared.rows:
        return 0
    rows = yield from (yield from store.backend.ready()).table_rows(store.tenant)
    write = partial(rows.append, prepared.append)
    stored = yield from unless_model_changed(store.backend, prepared.embedded, write)
    return prepared.rows if stored else 0


class _RowChecker(NamedTuple):
    table: TableDescriptor
    run: str
    viewer: str | None
    now: datetime
    origins: Iterator[RowOrigin]

    def check(
        self, rows: Iterable[object], batches: Spool[RowBatch], drafts: Spool[list[Record]]
    ) -> int:
        """Fill `batches`, and `drafts` with a list of records for each. Returns the rows' count."""
        remaining, done = iter(check_list_of_rows(rows)), 0
        while (checked := check_rows(self.table, islice(remaining, _BATCH), done)).json:
            done += len(checked.json)
            batch, records = self._batch(checked)
            batches.append([batch])
            if self.table.name in SEARCHABLE:
                drafts.append([records])
        return done

    def _batch(self, checked: CheckedRows) -> tuple[RowBatch, list[Record]]:
        name, rows, records = self.table.name, checked.values, list[Record]()
        batch = RowBatch(name.value, self.run, [row["tick"] for row in rows], checked.json)
        if name not in AGENT_COLUMNS:
            return batch, records
        origins = list(islice(self.origins, len(rows)))
        accesses = accesses_of(name, rows, (self.viewer or each.owner for each in origins))
        # A position is a time, since a count would tell a viewer how many rows are hidden.
        batch = batch._replace(positions=[stamp() for _ in rows], accesses=accesses)
        if name is TableName.ORACLE_CALLS:
            return batch._replace(lookups=list(map(call_digest, rows))), records
        ids = []
        if name in SEARCHABLE:
            for row, access, origin in zip(rows, accesses, origins, strict=True):
                if origin.record is None:
                    records.append(record_of(name, self.run, row, access, self.now))
                ids.append(origin.record or records[-1].id)
        return batch._replace(record_ids=ids), records


def _with_records(
    files: ExitStack, store: TenantStore, batches: Spool[RowBatch], drafts: Spool[list[Record]]
) -> Steps[tuple[Spool[RowBatch], list[Row]]]:
    complete, embedded = Spool[RowBatch](files), list[Row]()
    pairs = zip(batches, drafts, strict=True)
    while pair := (yield from call(lambda: next(pairs, None))):
        batch, new = pair
        records = yield from rows_for(store.backend, [Draft(record, None) for record in new])
        embedded = embedded or [record for record in records if record.vectors][:1]
        yield from call(complete.append, [batch._replace(records=records)])
    return complete, embedded
