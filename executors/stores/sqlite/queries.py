"""Reads rows by filter. What SQL cannot test is tested on the records that it lets through."""

import sqlite3
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from itertools import islice
from typing import Any

from executors.stores.base import TimeOrder, batched
from executors.stores.rows import Row
from executors.stores.sqlite.file import DamageError
from executors.stores.sqlite.filters import Sql, translated
from executors.stores.sqlite.schema import COLUMNS, IS_SOUND, stand_ins
from planner.filters import AnyOf, Filter, having
from planner.visibility import IS_PUBLIC, Viewer

LOOKUP_BATCH = 500

_OWN_PARAMETERS = 10  # at most, that a query here has beside those of its filter
_IS_RESTRICTED = having("visibility", "$exists", True)  # which `records_restricted` indexes
_VISIBILITY = Row._fields.index("visibility")

# The last column is never NULL otherwise, so it can stand for the row's soundness at no cost.
_SELECT = f"""
    SELECT {", ".join(COLUMNS[:-1])}, CASE WHEN {IS_SOUND} THEN {COLUMNS[-1]} END
    FROM records"""


def matching_rows(
    db: sqlite3.Connection, tenant: str, where: Filter, after: str | None = None
) -> Generator[Row, None, None]:
    """In the order of their ids. Close the iterator: an open cursor holds the log in place."""
    # Only if there is one: SQLite would take any bound on the id in place of a tighter one.
    test, left = _split(db, tenant, having("id", "$gt", after) & where if after else where)
    query = f"{stand_ins(db)}{_SELECT} WHERE {test.text} ORDER BY id"
    with closing(db.execute(query, test.parameters)) as cursor:
        yield from _rows(db, tenant, cursor, left)


def rows_by_time(
    db: sqlite3.Connection, tenant: str, where: Filter, order: TimeOrder, limit: int
) -> list[Row]:
    """Only the ids are sorted, since whole rows with their vectors would fill a temporary file."""
    (test, parameters, _), left = _split(db, tenant, where)
    direction, onwards = ("ASC", ">=") if order.oldest_first else ("DESC", "<=")
    if order.start:
        test += f" AND (time, position) {onwards} (?, ?)"
        parameters += order.start
    tables = stand_ins(db)
    ids = f"{tables}SELECT id FROM records WHERE {test}"
    ids += f" ORDER BY time {direction}, position {direction}"
    one = f"{tables}{_SELECT} WHERE tenant = ? AND id = ?"
    with closing(db.execute(ids, parameters)) as cursor:
        selected = (db.execute(one, (tenant, id)).fetchone() for (id,) in cursor)
        return list(islice(_rows(db, tenant, selected, left), limit))


def count_rows(db: sqlite3.Connection, tenant: str, where: Filter) -> int:
    if _admits_all_public(where):  # as a viewer's filter does; indexes then answer all three
        public = count_rows(db, tenant, Filter()) - count_rows(db, tenant, _IS_RESTRICTED)
        return public + count_rows(db, tenant, _IS_RESTRICTED & where)
    test, left = _split(db, tenant, where)
    if left:
        return sum(1 for _ in matching_rows(db, tenant, where))
    query = f"{stand_ins(db)}SELECT count(*) FROM records WHERE {test.text}"
    return int(db.execute(query, test.parameters).fetchone()[0])


def any_hidden(db: sqlite3.Connection, tenant: str, ids: Iterable[str], viewer: Viewer) -> bool:
    """Whether one of the ids is that of a record that the viewer may not see."""
    for batch in batched(ids, LOOKUP_BATCH):
        taken = having("id", "$in", *batch) & _IS_RESTRICTED
        held = count_rows(db, tenant, taken)
        if held and held > count_rows(db, tenant, taken & viewer.filter):
            return True
    return False


def _admits_all_public(where: Filter) -> bool:
    clauses = where.clauses
    return len(clauses) == 1 and isinstance(clauses[0], AnyOf) and IS_PUBLIC in clauses[0].options


def _split(db: sqlite3.Connection, tenant: str, where: Filter) -> tuple[Sql, Filter]:
    allowed = db.getlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER)
    return translated(tenant, where, allowed - _OWN_PARAMETERS)


def _rows(
    db: sqlite3.Connection, tenant: str, selected: Iterable[tuple[Any, ...]], where: Filter
) -> Iterator[Row]:
    def checked(values: tuple[Any, ...]) -> Row:
        if values[-1] is None:
            raise _damage(db, tenant, values)
        return tuple.__new__(Row, values)  # quicker than Row._make

    rows = map(checked, selected)
    return (row for row in rows if where.matches(row.record())) if where else rows


def _damage(db: sqlite3.Connection, tenant: str, values: tuple[Any, ...]) -> DamageError:
    """Only a public record is named: a viewer's search loads the hidden ones too."""
    id, advice = values[0], "adding its id again replaces it"
    if values[_VISIBILITY] is None:
        return DamageError(f"record {id!r} is unreadable; {advice}")
    query = "SELECT max(rowid) FROM records WHERE tenant = ? AND id = ?"
    (rowid,) = db.execute(query, (tenant, id)).fetchone()
    look_up = f"SELECT id FROM records WHERE rowid = {rowid}"
    return DamageError(f"a record is unreadable; `{look_up}` names it, and {advice}")
