"""The `Store` operations on a SQLite file."""

import json
import secrets
import sqlite3
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from datetime import datetime
from functools import wraps
from itertools import islice
from typing import Any, Concatenate, ParamSpec, TypeVar

from executors.drivers.steps import Steps, call
from executors.stores.base import (
    ID_TAKEN,
    ModelChangedError,
    Rows,
    State,
    StateEdit,
    Swap,
    TimeOrder,
    View,
    batched,
)
from executors.stores.index.cache import IndexCache, IndexView
from executors.stores.index.expiry import Clock
from executors.stores.index.tenant import TenantIndex, Version
from executors.stores.rows import Row
from executors.stores.sqlite.change_log import (
    HEAD,
    LOGGED_IDS,
    changed_ids,
    head_of,
    log_deletion,
    log_write,
    read_head,
)
from executors.stores.sqlite.file import SqliteFile
from executors.stores.sqlite.queries import (
    LOOKUP_BATCH,
    any_hidden,
    count_rows,
    matching_rows,
    rows_by_time,
)
from executors.stores.sqlite.replacements import Replacement, noting_links, relink
from executors.stores.sqlite.schema import COLUMNS, stand_ins
from executors.stores.sqlite.table_rows import (
    SqliteTableRows,
    count_by_tenant,
    delete_rows_of,
    drop_rows,
)
from executors.stores.table_rows import TableRows
from planner.errors import InputError
from planner.filters import Filter, having
from planner.times import to_milliseconds
from planner.visibility import Viewer

P = ParamSpec("P")
T = TypeVar("T")

_LOAD_BATCH = 5000

_REPLACED = ", ".join(f"{name} = excluded.{name}" for name in COLUMNS[2:])
_UPSERT = f"""
    INSERT INTO records (tenant, {", ".join(COLUMNS)}) VALUES (?{", ?" * len(COLUMNS)})
    ON CONFLICT (tenant, id) DO UPDATE SET {_REPLACED}"""


def _step(
    method: Callable[Concatenate["SqliteStore", P], T],
) -> Callable[Concatenate["SqliteStore", P], Steps[T]]:
    """Make a blocking method one step, which the async driver runs off the event loop."""

    @wraps(method)
    def steps(self: "SqliteStore", /, *args: P.args, **kwargs: P.kwargs) -> Steps[T]:
        return call(method, self, *args, **kwargs)

    return steps


class SqliteStore:
    def __init__(self, path: str, memory_budget: int, clock: Clock) -> None:
        self._file = SqliteFile(path)
        self._indexes = IndexCache(memory_budget, clock)

    @_step
    def open(self) -> None:
        self._file.open()

    @_step
    def close(self) -> None:
        self._file.close()
        self._indexes.clear()

    @_step
    def model(self, claim: Mapping[str, Any] | None = None) -> Mapping[str, Any] | None:
        with self._file.transaction(write=claim is not None) as db:
            if claim is not None:
                db.execute(
                    "INSERT OR IGNORE INTO settings VALUES ('model', ?)", [json.dumps(claim)]
                )
            stored = db.execute("SELECT value FROM settings WHERE name = 'model'").fetchone()
            return dict(json.loads(stored[0])) if stored else None

    @_step
    def replace_model(self, old: Mapping[str, Any], new: Mapping[str, Any]) -> bool:
        query = "UPDATE settings SET value = ? WHERE name = 'model' AND value = ?"
        with self._file.transaction(write=True) as db:
            return db.execute(query, (json.dumps(new), json.dumps(old))).rowcount == 1

    @_step
    def renew_epochs(self) -> None:
        with self._file.transaction(write=True) as db:
            db.execute("UPDATE tenants SET epoch = ?", [secrets.token_hex(8)])

    @_step
    def put(
        self, tenant: str, rows: Rows, generation: str | None = None, viewer: Viewer | None = None
    ) -> None:
        with self._file.transaction(write=True) as db:
            if viewer and any_hidden(db, tenant, (row.id for row in rows), viewer):
                raise InputError(ID_TAKEN)
            _put(db, tenant, rows, generation)
            log_write(db, tenant, [row.id for row in islice(rows, LOGGED_IDS + 1)])

    @_step
    def swap_each(
        self, tenant: str, swaps: Sequence[Swap], generation: str | None = None
    ) -> list[str]:
        query = "SELECT 1 FROM records WHERE tenant = ? AND id = ? AND revision = ?"
        with self._file.transaction(write=True) as db:
            _check_generation(db, generation)
            won = {
                row.id: row
                for row, expected in swaps
                if db.execute(query, (tenant, row.id, expected)).fetchone()
            }
            if won:
                _upsert(db, tenant, won.values())
                log_write(db, tenant, list(won))
        return [row.id for row, _ in swaps if row.id not in won]

    @_step
    def select(
        self, tenant: str, where: Filter, after: str | None = None, limit: int | None = None
    ) -> list[Row]:
        with (
            self._file.transaction() as db,
            closing(matching_rows(db, tenant, where, after)) as rows,
        ):
            return list(islice(rows, limit))

    @_step
    def select_by_time(self, tenant: str, where: Filter, order: TimeOrder, limit: int) -> list[Row]:
        with self._file.transaction() as db:
            return rows_by_time(db, tenant, where, order, limit)

    @_step
    def count(self, tenant: str, where: Filter) -> int:
        with self._file.transaction() as db:
            return count_rows(db, tenant, where)

    @_step
    def delete(self, tenant: str, where: Filter) -> int:
        with self._file.transaction(write=True, erase=True) as db:
            if positions := {row.id: row.position for row in matching_rows(db, tenant, where)}:
                query = "DELETE FROM records WHERE tenant = ? AND id = ?"
                db.executemany(query, ((tenant, id) for id in positions))
                relink(db, tenant, positions, ())
                delete_rows_of(db, tenant, positions)
                log_deletion(db, tenant, positions)
        return len(positions)

    @_step
    def confirm(self, tenant: str) -> None:
        """Only finished commits can be read."""

    @_step
    def evict_deleted(self, tenant: str) -> None:
        self._file.empty_log()  # ids leave other records' `replaces` after the deletion
        if tenant in self._indexes:
            with self._file.transaction() as db:
                version, _ = read_head(db, tenant)
                self._current_index(db, tenant, version)

    @_step
    def drop(self, tenant: str) -> int:
        with self._file.transaction(write=True, erase=True) as db:
            drop_rows(db, tenant)
            for table in ("tenants", "changes", "state", "replacements", "records"):
                dropped = db.execute(f"DELETE FROM {table} WHERE tenant = ?", [tenant]).rowcount
        self._indexes.discard(tenant)
        return dropped

    @_step
    def tenants(self, expired_by: datetime | None = None) -> dict[str, int]:
        query = "SELECT tenant, count(*) FROM records {} GROUP BY tenant"
        with self._file.transaction() as db:
            if expired_by is None:
                return dict(db.execute(query.format("")))
            query = stand_ins(db) + query.format("WHERE expires <= ?")
            return dict(db.execute(query, [to_milliseconds(expired_by)]))

    @_step
    def view(self, tenant: str, viewer: Viewer | None = None) -> View:
        # Usually nothing has changed, and one statement without a transaction shows that.
        version, has_state = head_of(self._file.query(HEAD, [tenant]))
        index = self._indexes.get(tenant, version.epoch)
        if index and index.version == version:
            return IndexView.of(index, version, has_state, viewer)
        with self._file.transaction() as db:
            version, has_state = read_head(db, tenant)
            if (index := self._current_index(db, tenant, version)) is None:
                _load(db, tenant, index := TenantIndex(version, self._indexes.clock))
                self._indexes.keep(tenant, index)
            return IndexView.of(index, version, has_state, viewer)

    @_step
    def table_rows(self, tenant: str, viewer: Viewer | None = None) -> TableRows:
        return SqliteTableRows(self._file, _put, tenant, viewer)

    @_step
    def rows_by_tenant(self) -> dict[str, int]:
        with self._file.transaction() as db:
            return count_by_tenant(db)

    @_step
    def namespaces(self, tenant: str) -> list[str]:
        query = "SELECT DISTINCT namespace FROM state WHERE tenant = ? ORDER BY namespace"
        with self._file.transaction() as db:
            return [namespace for (namespace,) in db.execute(query, [tenant])]

    @_step
    def read_state(self, tenant: str, namespace: str, name: str | None = None) -> dict[str, State]:
        query = "SELECT name, value, revision FROM state WHERE tenant = ? AND namespace = ?"
        place = [tenant, namespace]
        if name is not None:
            query, place = f"{query} AND name = ?", [*place, name]
        with self._file.transaction() as db:
            found = db.execute(query, place).fetchall()
            return {name: State(json.loads(value), revision) for name, value, revision in found}

    @_step
    def edit_state(self, tenant: str, edits: Sequence[StateEdit]) -> bool:
        place = "FROM state WHERE tenant = ? AND namespace = ? AND name = ?"
        removes = any(edit.value is None for edit in edits)
        with self._file.transaction(write=True, erase=removes) as db:
            for namespace, name, expected, _ in edits:
                found = db.execute(f"SELECT revision {place}", (tenant, namespace, name)).fetchone()
                if (found[0] if found else None) != expected:
                    return False
            revision = log_write(db, tenant)
            for namespace, name, _, value in edits:
                db.execute(f"DELETE {place}", (tenant, namespace, name))
                if value is not None:
                    state = (tenant, namespace, name, revision, json.dumps(value))
                    db.execute("INSERT INTO state VALUES (?, ?, ?, ?, ?)", state)
        return True

    def _current_index(
        self, db: sqlite3.Connection, tenant: str, version: Version
    ) -> TenantIndex | None:
        """The cached index, updated to `version`. One that cannot be updated is discarded."""
        index = self._indexes.get(tenant, version.epoch)
        if index and (index.version == version or _catch_up(db, tenant, index, version)):
            self._indexes.keep(tenant, index)
            return index
        self._indexes.discard(tenant)
        return None


def _put(db: sqlite3.Connection, tenant: str, rows: Rows, generation: str | None) -> None:
    _check_generation(db, generation)
    _upsert(db, tenant, rows)


def _upsert(db: sqlite3.Connection, tenant: str, rows: Rows) -> None:
    links: list[Replacement] = []
    db.executemany(_UPSERT, ((tenant, *row) for row in noting_links(rows, links)))
    relink(db, tenant, (row.id for row in rows), links)


def _check_generation(db: sqlite3.Connection, generation: str | None) -> None:
    if generation is not None:
        query = "SELECT json_extract(value, '$.generation') FROM settings WHERE name = 'model'"
        (stored,) = db.execute(query).fetchone() or (None,)
        if (stored or "") != generation:
            raise ModelChangedError


def _catch_up(db: sqlite3.Connection, tenant: str, index: TenantIndex, version: Version) -> bool:
    """Apply the logged changes to `index`. Returns False if the log lacks some of them."""
    if (changed := changed_ids(db, tenant, index, version)) is None:
        return False
    rows = [
        row
        for batch in batched(changed, LOOKUP_BATCH)
        for row in matching_rows(db, tenant, having("id", "$in", *batch))
    ]
    index.advance(version, changed, rows)
    return True


def _load(db: sqlite3.Connection, tenant: str, index: TenantIndex) -> None:
    with closing(matching_rows(db, tenant, Filter())) as rows:
        for batch in batched(rows, _LOAD_BATCH):
            index.load(batch)
