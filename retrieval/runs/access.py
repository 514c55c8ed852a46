"""Who may see each table's rows.

Messages and scenarios say so themselves. Decisions, model calls and identity edges are an agent's
own thoughts, and are private. Exchanges and holdings are public.
"""

from collections.abc import Mapping
from typing import Any

from executors.stores.table_rows import RowAccess
from planner.fields import Visibility
from retrieval.tables import TableName
from retrieval.tables.rows import addressees

# For each table that can have hidden rows, the column that names the agent whose row it is.
AGENT_COLUMNS = {
    TableName.MESSAGES: "sender_agent_id",
    TableName.DECISIONS: "agent_id",
    TableName.ORACLE_CALLS: "agent_id",
    TableName.SCENARIOS_SEEN: "observer_agent_id",
    TableName.IDENTITY_EDGES: "observer_agent_id",
}


def access_of(table: TableName, row: Mapping[str, Any], writer: str | None) -> RowAccess:
    """The owner is the viewer who writes the row, or else the agent whose row it is."""
    owner = writer or row[AGENT_COLUMNS[table]]
    if table is TableName.MESSAGES:
        return RowAccess(row["visibility_scope"], addressees(row), owner)
    # A scenario names no group or room, so one that is not public stays with its owner.
    if table is TableName.SCENARIOS_SEEN and row["visibility_scope"] in (None, Visibility.PUBLIC):
        return RowAccess(Visibility.PUBLIC.value, (), owner)
    return RowAccess(Visibility.PRIVATE.value, (), owner)
