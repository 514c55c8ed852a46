"""Describes a message or a decision as the record by which a search finds it."""

import json
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any

from executors.records import Record
from executors.stores.table_rows import ROW_RECORD_PREFIX, RowAccess
from planner.checks import MAX_NAME_LENGTH
from planner.fields import MAX_TEXT_LENGTH
from retrieval.tables import TableName
from retrieval.writing.drafts import new_id

Columns = Mapping[str, Any]


def _message(row: Columns, run: str) -> dict[str, Any]:
    labels = [row[name] for name in ("speech_act", "topic_label", "stance_label") if row[name]]
    text = row["text"] or ""
    if not text.strip():
        stance = f" ({row['stance_label']})" if row["stance_label"] else ""
        claims = f": {_in_words(row['claims'])}" if row["claims"] else ""
        text = f"{row['speech_act']} about {row['topic_label']}{stance}{claims}"
    return {
        "kind": "message",
        "text": text,
        "actor": row["sender_agent_id"],
        # Runs reuse their channels' names, and a message's neighbours are those of its own run.
        "thread": f"{run}/{row['channel_name']}"[:MAX_NAME_LENGTH],
        "keywords": tuple(dict.fromkeys(labels)),
    }


def _decision(row: Columns, run: str) -> dict[str, Any]:
    text = f"Decided on {_in_words(row['chosen_action']) or 'nothing'}."
    if considered := "; ".join(map(_in_words, row["action_candidates"])):
        text += f"\nConsidered {considered}."
    return {"kind": "decision", "text": text, "actor": row["agent_id"]}


_DESCRIBERS: dict[TableName, Callable[[Columns, str], dict[str, Any]]] = {
    TableName.MESSAGES: _message,
    TableName.DECISIONS: _decision,
}
SEARCHABLE = frozenset(_DESCRIBERS)


def record_of(table: TableName, run: str, row: Columns, access: RowAccess, now: datetime) -> Record:
    fields = _DESCRIBERS[table](row, run) | access._asdict()
    fields["text"] = fields["text"][:MAX_TEXT_LENGTH]
    metadata = {"table": table.value, "run": run, "tick": row["tick"]}
    return Record(id=ROW_RECORD_PREFIX + new_id(), time=now, metadata=metadata, **fields)


def _in_words(value: object, brackets: str = "{}") -> str:
    """JSON without its quotes and braces, such as `action_type: order, parameters: (side: buy)`."""
    if isinstance(value, dict):
        return brackets.format(", ".join(f"{k}: {_in_words(x, '({})')}" for k, x in value.items()))
    if isinstance(value, list):
        return brackets.format(", ".join(_in_words(each, "({})") for each in value))
    return value if isinstance(value, str) else json.dumps(value)
