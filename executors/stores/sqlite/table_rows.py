"""The rows of typed tables in a SQLite file. An append is one transaction.

`table_series` numbers each run of each table, so that a row repeats none of their names.
"""

import json
import sqlite3
import time
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from functools import lru_cache
from itertools import chain, islice
from typing import Any

from executors.drivers.steps import Steps, call
from executors.stores.base import Rows, batched
from executors.stores.sqlite.change_log import LOGGED_IDS, log_write
from executors.stores.sqlite.file import DamageError, SqliteFile
from executors.stores.sqlite.schema import format_of
from executors.stores.table_rows import (
    PAGE_CHARACTERS,
    AppendsSeen,
    KeptRow,
    RowAccess,
    RowAppend,
    RowBatch,
    RowCount,
    RowPlace,
    RowQuery,
    is_shown,
    row_record_ids,
)
from planner.visibility import Viewer

# Stores records in the open transaction, if their vectors are of this generation of the model.
PutRecords = Callable[[sqlite3.Connection, str, Rows, str | None], None]

_OF_TENANT = "series IN (SELECT id FROM table_series WHERE tenant = ?)"
_HAS_KEY = f"SELECT 1 FROM table_rows INDEXED BY rows_by_key WHERE key = ? AND {_OF_TENANT}"
_STATEMENT_ROWS = 100  # an old SQLite binds at most 999 values
_ACCESSES_KEPT = 4096


class SqliteTableRows:
    def __init__(
        self, file: SqliteFile, put_records: PutRecords, tenant: str, viewer: Viewer | None
    ) -> None:
        self._file, self._put_records, self._tenant = file, put_records, tenant
        self._is_shown = lru_cache(_ACCESSES_KEPT)(lambda text: is_shown(_access(text), viewer))

    def append(self, append: RowAppend, generation: str | None) -> Steps[bool]:
        return call(self._append, append, generation)

    def snapshot(self) -> Steps[AppendsSeen]:
        return call(self._snapshot)

    def read(
        self, seen: AppendsSeen, query: RowQuery, after: RowPlace | None, limit: int
    ) -> Steps[list[KeptRow]]:
        return call(self._read, seen, query, after, limit)

    def counts(self, seen: AppendsSeen) -> Steps[list[RowCount]]:
        return call(self._counts, seen)

    def delete(self, seen: AppendsSeen, run: str) -> Steps[int]:
        return call(self._delete, seen, run)

    def _append(self, append: RowAppend, generation: str | None) -> bool:
        with self._file.transaction(write=True) as db:
            if append.key and db.execute(_HAS_KEY, (append.key, self._tenant)).fetchone():
                return False
            number = max(_last_append(db) + 1, time.time_ns() // 1000)
            db.execute("INSERT OR REPLACE INTO settings VALUES ('last_append', ?)", [number])
            done = 0
            written: list[str] = []
            for batch in append.batches:
                series = _series(db, self._tenant, batch)
                _insert(db, (series, number, *append.version), append.key, batch, done)
                done += len(batch.ticks)
                if batch.records:
                    self._put_records(db, self._tenant, batch.records, generation)
                    written += (each.id for each in batch.records if len(written) <= LOGGED_IDS)
            if written:
                log_write(db, self._tenant, written)
        return True

    def _snapshot(self) -> AppendsSeen:
        with self._file.transaction() as db:
            return AppendsSeen(0, _last_append(db))

    def _read(
        self, seen: AppendsSeen, query: RowQuery, after: RowPlace | None, limit: int
    ) -> list[KeptRow]:
        page, room = [], PAGE_CHARACTERS
        with self._file.transaction() as db, closing(self._scan(db, seen, query, after)) as rows:
            for row in islice(rows, limit):
                page.append(row)
                if (room := room - len(row.body)) <= 0:
                    break
        return page

    def _scan(
        self, db: sqlite3.Connection, seen: AppendsSeen, query: RowQuery, after: RowPlace | None
    ) -> Generator[KeptRow, None, None]:
        if not _has_tables(db):
            return
        source, tests, values = _narrowing(query)
        statement = f"""
            SELECT tick, append, position, major, minor, body, access, record FROM {source}
            WHERE series = ? AND (tick, append, position) > (?, ?, ?) AND tick <= ? AND append <= ?
            {tests} ORDER BY tick, append, position"""
        for series, run in _runs(db, self._tenant, query, after.run if after else ""):
            start = max((query.first_tick, -1, -1), after[1:] if after and after.run == run else ())
            parameters = (series, *start, query.last_tick, seen.last, *values)
            with closing(db.execute(statement, parameters)) as cursor:
                yield from (_kept(run, *each) for each in cursor if self._is_shown(each[6]))

    def _counts(self, seen: AppendsSeen) -> list[RowCount]:
        statement = """
            SELECT run, name, access, count(*) FROM table_series JOIN table_rows ON series = id
            WHERE tenant = ? AND append <= ? GROUP BY id, access"""
        counts: Counter[tuple[str, str]] = Counter()
        with self._file.transaction() as db:
            groups = db.execute(statement, (self._tenant, seen.last)) if _has_tables(db) else ()
            for run, table, access, rows in list(groups):
                if self._is_shown(access):
                    counts[run, table] += rows
        return [RowCount(*place, rows) for place, rows in sorted(counts.items())]

    def _delete(self, seen: AppendsSeen, run: str) -> int:
        rows = """FROM table_rows WHERE append <= ?
            AND series IN (SELECT id FROM table_series WHERE tenant = ? AND run = ?)"""
        place = (seen.last, self._tenant, run)
        with self._file.transaction(write=True, erase=True) as db:
            accesses = db.execute(f"SELECT DISTINCT access {rows}", place).fetchall()
            shown = json.dumps([each for (each,) in accesses if self._is_shown(each)])
            is_among = "(access IS NULL OR access IN (SELECT value FROM json_each(?)))"
            deleted = db.execute(f"DELETE {rows} AND {is_among}", (*place, shown)).rowcount
            _drop_empty_series(db, self._tenant)
        return deleted


def count_by_tenant(db: sqlite3.Connection) -> dict[str, int]:
    query = "SELECT tenant, count(*) FROM table_series JOIN table_rows ON series = id GROUP BY 1"
    return dict(db.execute(query)) if _has_tables(db) else {}


def delete_rows_of(db: sqlite3.Connection, tenant: str, deleted: Iterable[str]) -> None:
    """Delete the rows that the records with these ids made searchable."""
    if ids := row_record_ids(deleted):
        query = """
            DELETE FROM table_rows INDEXED BY rows_by_record
            WHERE record = ? AND (SELECT tenant FROM table_series WHERE id = series) = ?"""
        db.executemany(query, ((id, tenant) for id in ids))
        _drop_empty_series(db, tenant)


def drop_rows(db: sqlite3.Connection, tenant: str) -> None:
    db.execute(f"DELETE FROM table_rows WHERE {_OF_TENANT}", [tenant])
    _drop_empty_series(db, tenant)


def _drop_empty_series(db: sqlite3.Connection, tenant: str) -> None:
    is_empty = "NOT EXISTS (SELECT 1 FROM table_rows WHERE series = id)"
    db.execute(f"DELETE FROM table_series WHERE tenant = ? AND {is_empty}", [tenant])


def _has_tables(db: sqlite3.Connection) -> bool:
    return format_of(db) >= 2


def _last_append(db: sqlite3.Connection) -> int:
    query = "SELECT CAST(value AS INTEGER) FROM settings WHERE name = 'last_append'"
    (last,) = db.execute(query).fetchone() or (0,)
    return int(last)


def _series(db: sqlite3.Connection, tenant: str, batch: RowBatch) -> int:
    names = (tenant, batch.table, batch.run)
    db.execute("INSERT OR IGNORE INTO table_series (tenant, name, run) VALUES (?, ?, ?)", names)
    query = "SELECT id FROM table_series WHERE tenant = ? AND name = ? AND run = ?"
    return int(db.execute(query, names).fetchone()[0])


def _insert(
    db: sqlite3.Connection, shared: Iterable[int], key: str | None, batch: RowBatch, done: int
) -> None:
    """A statement takes many rows, and holds the numbers that they share, which halves the cost."""
    packed = {each: json.dumps(each) for each in set(batch.accesses)}
    given: dict[str, Sequence[object]] = {
        "tick": batch.ticks,
        "body": batch.bodies,
        "position": batch.positions or range(done, done + len(batch.ticks)),
        "access": [packed[each] for each in batch.accesses],
        "record": batch.record_ids,
        "lookup": batch.lookups,
        "key": [key] * len(batch.ticks) if key else (),
    }
    columns = {name: values for name, values in given.items() if values}
    # FAIL spares SQLite a journal for each statement. An error still ends the transaction.
    into = f"INSERT OR FAIL INTO table_rows (series, append, major, minor, {', '.join(columns)})"
    row = ", ".join([*(f"{number:d}" for number in shared), *"?" * len(columns)])
    values = chain.from_iterable(zip(*columns.values(), strict=True))
    for part in batched(values, _STATEMENT_ROWS * len(columns)):
        db.execute(f"{into} VALUES {', '.join([f'({row})'] * (len(part) // len(columns)))}", part)


def _runs(
    db: sqlite3.Connection, tenant: str, query: RowQuery, first: str
) -> list[tuple[int, str]]:
    """The series and the name of each run that `query` may match, from `first` on."""
    statement = "SELECT id, run FROM table_series WHERE tenant = ? AND name = ? AND run >= ?"
    parameters = [tenant, query.table, max(first, query.run or "")]
    if query.run is not None:
        statement += " AND run <= ?"
        parameters.append(query.run)
    for column, value in _indexed(query).items():
        rows = f"table_rows INDEXED BY rows_by_{column} WHERE {column} = ? AND series = id"
        statement += f" AND EXISTS (SELECT 1 FROM {rows})"
        parameters.append(value)
    return db.execute(f"{statement} ORDER BY run", parameters).fetchall()


def _indexed(query: RowQuery) -> dict[str, str]:
    wanted = {"record": query.record, "lookup": query.lookup}
    return {column: value for column, value in wanted.items() if value is not None}


def _narrowing(query: RowQuery) -> tuple[str, str, list[str]]:
    """What to select from, the further tests, and their parameters."""
    source, tests, values = "table_rows", "", []
    for column, value in _indexed(query).items():
        source = f"table_rows INDEXED BY rows_by_{column}"
        tests += f" AND {column} = ?"
        values.append(value)
    for column, labels in query.labels.items():
        tests += " AND json_extract(body, ?) IN (SELECT value FROM json_each(?))"
        values += (f"$.{column}", json.dumps(labels))
    return source, tests, values


def _access(packed: str | None) -> RowAccess | None:
    if packed is None:
        return None
    match json.loads(packed):
        case [str(visibility), [*audience], str() | None as owner]:
            return RowAccess(visibility, tuple(audience), owner)
    raise DamageError("it cannot tell who may see a row of a table")


def _kept(run: str, *selected: Any) -> KeptRow:
    tick, append, position, major, minor, body, access, record = selected
    place = RowPlace(run, tick, append, position)
    return KeptRow(place, (major, minor), body, _access(access), record)
