"""Keeps the table `replacements`, an index of the ids in each record's `replaces`.

SQLite cannot index the items of a list, and a trigger would slow the writes of every record.
"""

import sqlite3
from collections.abc import Iterable, Iterator

from executors.stores.rows import Row

Replacement = tuple[str, str]  # a record's id, and one that it replaces


def noting_links(rows: Iterable[Row], links: list[Replacement]) -> Iterator[Row]:
    """Pass `rows` on and collect their links, so that a large write is read only once."""
    for row in rows:
        if row.replaces:
            links += ((row.id, replaced) for replaced in row.listed("replaces"))
        yield row


def relink(
    db: sqlite3.Connection, tenant: str, ids: Iterable[str], links: Iterable[Replacement]
) -> None:
    """Put `links` in place of those of the records with `ids`, which were written or deleted."""
    if db.execute("SELECT 1 FROM replacements WHERE tenant = ? LIMIT 1", [tenant]).fetchone():
        query = "DELETE FROM replacements WHERE tenant = ? AND id = ?"
        db.executemany(query, ((tenant, id) for id in ids))
    if added := [(tenant, *link) for link in links]:
        db.executemany("INSERT INTO replacements VALUES (?, ?, ?)", added)
