"""Reads rows by filter. SQL narrows the scan where it can, and the filter has the last word."""

import sqlite3
from collections.abc import Generator
from contextlib import closing
from datetime import datetime
from functools import partial

from executors.stores.rows import Row, to_milliseconds
from planner.filters import FIELDS, Condition, Filter

COLUMNS = ", ".join(Row._fields)

_ORDERINGS = {"$gt": ">", "$gte": ">=", "$lt": "<", "$lte": "<="}
_MOST_PARAMETERS = 900


def matching_rows(
    db: sqlite3.Connection, tenant: str, where: Filter, after: str | None = None
) -> Generator[Row, None, None]:
    """In the order of their ids. Close the iterator: an open cursor holds the log in place."""
    tests: list[str] = ["tenant = ?", "id > ?"]
    parameters: list[object] = [tenant, after or ""]
    for clause in where.clauses:
        narrowing = _narrowing(clause) if isinstance(clause, Condition) else None
        if narrowing and len(parameters) + len(narrowing[1]) <= _MOST_PARAMETERS:
            tests.append(narrowing[0])
            parameters += narrowing[1]
    query = f"SELECT {COLUMNS} FROM records WHERE {' AND '.join(tests)} ORDER BY id"
    with closing(db.execute(query, parameters)) as cursor:
        rows = map(partial(tuple.__new__, Row), cursor)  # Row._make, without leaving C
        yield from (row for row in rows if where.matches(row.record())) if where else rows


def _narrowing(condition: Condition) -> tuple[str, list[object]] | None:
    if condition.path not in FIELDS or None in condition.operands:
        return None
    values: list[object] = [
        to_milliseconds(value) if isinstance(value, datetime) else value
        for value in condition.operands
    ]
    if condition.operator in ("$eq", "$in"):
        return f"{condition.path} IN ({', '.join('?' * len(values))})", values
    if condition.operator in _ORDERINGS:
        return f"{condition.path} {_ORDERINGS[condition.operator]} ?", values
    return None
