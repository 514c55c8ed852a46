"""Who may see each table's rows.

Messages and scenarios say so themselves. Decisions, model calls and identity edges are an agent's
own thoughts, and are private. Exchanges and holdings are public.
"""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

from executors.stores.table_rows import RowAccess
from planner.fields import Visibility
from retrieval.tables import TableName
from retrieval.tables.rows import addressees

_Reach = tuple[str, tuple[str, ...]]  # a visibility and an audience

_PUBLIC, _PRIVATE = (Visibility.PUBLIC.value, ()), (Visibility.PRIVATE.value, ())

# For each table that can have hidden rows, the column that names the agent whose row it is.
AGENT_COLUMNS = {
    TableName.MESSAGES: "sender_agent_id",
    TableName.DECISIONS: "agent_id",
    TableName.ORACLE_CALLS: "agent_id",
    TableName.SCENARIOS_SEEN: "observer_agent_id",
    TableName.IDENTITY_EDGES: "observer_agent_id",
}


def accesses_of(
    table: TableName, rows: Iterable[Mapping[str, Any]], writers: Iterable[str | None]
) -> list[RowAccess]:
    """The owner is the viewer who writes a row, or else the agent whose row it is."""
    agent, reach = AGENT_COLUMNS[table], _REACHES.get(table, _private)
    access = cache(RowAccess)  # rows share one object, which is also pickled only once
    pairs = zip(rows, writers, strict=True)
    return [access(*reach(row), writer or row[agent]) for row, writer in pairs]


def _private(row: Mapping[str, Any]) -> _Reach:
    return _PRIVATE


def _of_message(row: Mapping[str, Any]) -> _Reach:
    return row["visibility_scope"], addressees(row)


def _of_scenario(row: Mapping[str, Any]) -> _Reach:
    """A scenario names no group or room, so one that is not public stays with its owner."""
    return _PUBLIC if row["visibility_scope"] in (None, Visibility.PUBLIC) else _PRIVATE


_REACHES = {TableName.MESSAGES: _of_message, TableName.SCENARIOS_SEEN: _of_scenario}
