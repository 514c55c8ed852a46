"""Holds the checked rows of an export in a temporary file, until they are merged into a tenant."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

from executors.drivers.workers import stop_if_cancelled
from executors.stores.base import batched
from planner.checks import check_name
from retrieval.runs.access import AGENT_COLUMNS
from retrieval.runs.appending import RowOrigin
from retrieval.runs.reading import ReadRow
from retrieval.tables import TableDescriptor, TableName, get_table, json_dumps_canonical
from retrieval.tables.checking import check_rows
from retrieval.writing.scratch import ScratchDatabase

_BATCH = 500
_SCHEMA = """
    CREATE TABLE staged (
        number INTEGER PRIMARY KEY, name TEXT, run TEXT, owner TEXT, record TEXT, digest BLOB,
        body TEXT
    );
    CREATE INDEX in_order ON staged (name, run);
    CREATE TABLE needless (record TEXT PRIMARY KEY) WITHOUT ROWID"""


class ExportedRow(NamedTuple):
    """A row as it was read, before any check."""

    place: str  # in its file, for errors
    table: TableName
    run: Any
    values: Any
    owner: Any = None
    record: Any = None


class StagedRows:
    """`counts` tells how many rows were added for each table and run."""

    def __init__(self, files: ExitStack) -> None:
        self._db = ScratchDatabase(files, _SCHEMA)
        self.counts: Counter[tuple[TableName, str]] = Counter()

    def add(self, rows: Iterable[ExportedRow]) -> None:
        for name, members in groupby(rows, attrgetter("table")):
            for batch in batched(members, _BATCH):
                stop_if_cancelled()
                self._add_batch(get_table(name), batch)

    def needless_records(self, ids: Iterable[str]) -> set[str]:
        """Those of the export's records whose rows the tenant already has, with other records."""
        query = "SELECT record FROM needless WHERE record IN (SELECT value FROM json_each(?))"
        return {id for (id,) in self._db.run(query, json.dumps(list(ids)))}

    def cancel(self, table: TableName, held: Iterable[ReadRow], *, any_owner: bool) -> None:
        """For each stored row, drop one row that equals it, and if possible has its record."""
        self._db.run("CREATE INDEX IF NOT EXISTS equal ON staged (digest, owner, record)")
        for row in held:
            digest = _digest(table, row.place.run, json_dumps_canonical(row.values))
            drop = partial(self._drop_one, row, digest=digest)
            if any_owner:
                drop()
            elif not drop(owner=row.owner, record=row.record):
                drop(owner=row.owner)

    def rows(self, table: TableName, run: str) -> Iterator[dict[str, Any]]:
        return (json.loads(body) for (body,) in self._select("body", table, run))

    def origins(self, table: TableName, run: str) -> Iterator[RowOrigin]:
        return (RowOrigin(*each) for each in self._select("owner, record", table, run))

    def digest(self) -> str:
        """Of all the rows that have not been cancelled."""
        whole = hashlib.sha256()
        for table, run in self.counts:
            for digest, owner in self._select("digest, owner", table, run):
                whole.update(digest + ascii(owner).encode())
        return whole.hexdigest()

    def _add_batch(self, table: TableDescriptor, batch: Sequence[ExportedRow]) -> None:
        given = (row.values for row in batch)
        checked = check_rows(table, given, named=lambda at: f"{batch[at].place}: row")
        agent, staged = AGENT_COLUMNS.get(table.name), []
        for row, values, body in zip(batch, checked.values, checked.json, strict=True):
            run = check_name(f"{row.place}: run", row.run)
            owner = agent and (_optional_name(row, "owner") or values[agent])
            digest = _digest(table.name, run, body)
            staged.append((table.name, run, owner, _optional_name(row, "record"), digest, body))
            self.counts[table.name, run] += 1
        self._db.run_for_each("INSERT INTO staged VALUES (NULL, ?, ?, ?, ?, ?, ?)", staged)

    def _drop_one(self, held: ReadRow, **equal: object) -> bool:
        tests = " AND ".join(f"{column} IS ?" for column in equal)
        query = f"SELECT number, record FROM staged WHERE {tests} LIMIT 1"
        for number, record in (found := self._db.run(query, *equal.values())):
            self._db.run("DELETE FROM staged WHERE number = ?", number)
            if record not in (None, held.record):
                self._db.run("INSERT OR IGNORE INTO needless VALUES (?)", record)
        return bool(found)

    def _select(self, columns: str, table: TableName, run: str) -> Iterator[Sequence[Any]]:
        query = f"""
            SELECT number, {columns} FROM staged WHERE name = ? AND run = ? AND number > ?
            ORDER BY number LIMIT ?"""
        after = 0
        while page := self._db.run(query, table, run, after, _BATCH):
            yield from (row[1:] for row in page)
            after = page[-1][0]


def _optional_name(row: ExportedRow, field: str) -> str | None:
    name = getattr(row, field)
    return None if name is None else check_name(f"{row.place}: {field}", name)


def _digest(table: str, run: str, body: str) -> bytes:
    return hashlib.blake2b(f"{table}\0{run}\0{body}".encode(), digest_size=16).digest()
