"""The SQLite file's format: its tables, how to recognise it, and how to detect damage."""

import sqlite3
from pathlib import Path

from executors.errors import StoreError
from executors.stores.rows import Row

FORMAT_VERSION = 1
APPLICATION_ID = 0x52504C4E  # "RPLN"

# For each type in `Row`: the column's declaration, and a test of its value, since SQLite checks
# its pages but not what a row holds. SQLite sorts numbers before text and text before blobs, so a
# comparison tests a type, and more quickly than typeof does.
_SQL_TYPES: dict[object, tuple[str, str]] = {
    str: ("TEXT NOT NULL", "+{0} >= '' AND +{0} < x''"),
    str | None: ("TEXT", "({0} IS NULL OR +{0} >= '' AND +{0} < x'')"),
    int: ("INTEGER NOT NULL", "+{0} = ~~{0}"),
    bytes: ("BLOB NOT NULL", "{0} >= x''"),
}
_COLUMN_TYPES = {name: _SQL_TYPES[type] for name, type in Row.__annotations__.items()}

# SQLite stores the text of a CREATE statement, so even its line breaks are part of the format.
_LINE_BREAKS = dict.fromkeys(("revision", "thread", "analyser", "passages"), "\n" + " " * 8)
_RECORD_COLUMNS = ",".join(
    f"{_LINE_BREAKS.get(name, ' ')}{name} {declaration}"
    for name, (declaration, _) in _COLUMN_TYPES.items()
)

CREATE_STATEMENTS = (
    "CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
    "CREATE TABLE tenants (tenant TEXT PRIMARY KEY, epoch TEXT NOT NULL, version INTEGER NOT NULL)",
    """CREATE TABLE changes (
        tenant TEXT NOT NULL, version INTEGER NOT NULL, ids TEXT NOT NULL,
        PRIMARY KEY (tenant, version))""",
    f"""CREATE TABLE records (
        tenant TEXT NOT NULL,{_RECORD_COLUMNS},
        PRIMARY KEY (tenant, id))""",
    "CREATE INDEX records_by_key ON records (tenant, key, id) WHERE key IS NOT NULL",
    """CREATE TABLE state (
        tenant TEXT NOT NULL, namespace TEXT NOT NULL, name TEXT NOT NULL,
        revision INTEGER NOT NULL, value TEXT NOT NULL,
        PRIMARY KEY (tenant, namespace, name))""",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)

# An SQL expression that is true for a row of `records` that can be read as a `Row`.
IS_SOUND = " AND ".join(
    (
        *(test.format(name) for name, (_, test) in _COLUMN_TYPES.items()),
        "time BETWEEN -62135596800000 AND 253402300799999",  # the years 1 to 9999
        "(metadata = '{}' OR (metadata GLOB '{*' AND json_valid(metadata)))",
        "passages >= 0 AND (passages = 0) = (length(vectors) = 0)",
        "(passages = 0 OR length(vectors) % (4 * passages) = 0)",
    )
)


def is_blank(connection: sqlite3.Connection, path: Path) -> bool:
    """True for a new file, False for a store that we can read; anything else is refused."""
    application, version, tables = connection.execute(
        """SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)
        FROM pragma_application_id, pragma_user_version"""
    ).fetchone()
    if (application, version, tables) == (0, 0, 0):
        return True
    if application != APPLICATION_ID:
        raise foreign(path)
    if version > FORMAT_VERSION:
        raise StoreError(
            f"{path} has format {version}, and this release reads up to "
            f"{FORMAT_VERSION}: upgrade recallplan. The file was not changed"
        )
    return False


def foreign(path: object) -> StoreError:
    return StoreError(f"{path} is not a recallplan store. The file was not changed")
