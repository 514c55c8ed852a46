"""The SQLite file's format: its tables, how to recognise and upgrade it, and what is damage."""

import sqlite3
from pathlib import Path

from executors.errors import StoreError
from executors.stores.rows import Row
from planner.fields import LIST_NAMES, RECORD_FIELDS

FORMAT_VERSION = 2
APPLICATION_ID = 0x52504C4E  # "RPLN"

# For each type in `Row`: the column's declaration, and a test of its value, since SQLite checks
# its pages but not what a row holds. SQLite sorts numbers before text and text before blobs, so a
# comparison tests a type, and more quickly than typeof does.
_SQL_TYPES: dict[object, tuple[str, str]] = {
    str: ("TEXT NOT NULL", "+{0} >= '' AND +{0} < x''"),
    str | None: ("TEXT", "({0} IS NULL OR +{0} >= '' AND +{0} < x'')"),
    int: ("INTEGER NOT NULL", "+{0} = ~~{0}"),
    int | None: ("INTEGER", "({0} IS NULL OR +{0} = ~~{0})"),
    bytes: ("BLOB NOT NULL", "{0} >= x''"),
}
_COLUMN_TYPES = {name: _SQL_TYPES[type] for name, type in Row.__annotations__.items()}
_FORMAT_OF = {field.name: field.format for field in RECORD_FIELDS} | {"corrections": 2}
_ADDED = [name for name, format in _FORMAT_OF.items() if format > 1]

# A client of format 1 that still has the file open would show every record to anyone. It selects
# each column by name, so with one renamed, its reads fail instead.
_OLD_NAME, _NEW_NAME = "traits", "trait_bits"
COLUMNS = tuple(_NEW_NAME if name == _OLD_NAME else name for name in Row._fields)

# SQLite stores the text of a CREATE statement, so even its line breaks are part of the format.
_LINE_BREAKS = dict.fromkeys(("revision", "thread", "analyser", "passages"), "\n" + " " * 8)
_RECORD_COLUMNS = ",".join(
    f"{_LINE_BREAKS.get(name, ' ')}{name} {declaration}"
    for name, (declaration, _) in _COLUMN_TYPES.items()
    if _FORMAT_OF.get(name, 1) == 1
)

# A new file is made in format 1 and then upgraded, so that all files of a format are alike.
_FORMAT_1 = (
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
)
# What each later format adds, apart from the columns of its fields.
_ADDITIONS = {
    2: (
        """CREATE TABLE replacements (
        tenant TEXT NOT NULL, id TEXT NOT NULL, replaced TEXT NOT NULL,
        PRIMARY KEY (tenant, id, replaced)) WITHOUT ROWID""",
        "CREATE INDEX replacements_by_replaced ON replacements (tenant, replaced)",
        "CREATE INDEX records_expiring ON records (tenant, id, expires) WHERE expires IS NOT NULL",
        """CREATE INDEX records_restricted ON records (tenant, id, visibility, owner, audience)
        WHERE visibility IS NOT NULL""",
        f"ALTER TABLE records RENAME COLUMN {_OLD_NAME} TO {_NEW_NAME}",
        "ALTER TABLE tenants ADD COLUMN stamp TEXT NOT NULL DEFAULT ''",
        # The old log names deleted records. A client of format 1 that still has the file open
        # would miss deletions in the new one, so `ids` is renamed, and its searches fail instead.
        "DELETE FROM changes",
        "ALTER TABLE changes RENAME COLUMN ids TO written",
        "ALTER TABLE changes ADD COLUMN deleted TEXT NOT NULL DEFAULT '[]'",
        "ALTER TABLE changes ADD COLUMN parent TEXT NOT NULL DEFAULT ''",
        """CREATE TABLE table_series (
        id INTEGER PRIMARY KEY, tenant TEXT NOT NULL, name TEXT NOT NULL, run TEXT NOT NULL,
        UNIQUE (tenant, name, run))""",
        """CREATE TABLE table_rows (
        series INTEGER NOT NULL, tick INTEGER NOT NULL, append INTEGER NOT NULL,
        position INTEGER NOT NULL, major INTEGER NOT NULL, minor INTEGER NOT NULL,
        access TEXT, record TEXT, lookup TEXT, key TEXT, body TEXT NOT NULL,
        PRIMARY KEY (series, tick, append, position)) WITHOUT ROWID""",
        *(
            f"CREATE INDEX rows_by_{name} ON table_rows ({name}) WHERE {name} IS NOT NULL"
            for name in ("record", "lookup", "key")
        ),
    )
}

_IS_LIST = (
    "({0} IS NULL OR {0} GLOB '[[]\"*' AND json_valid({0})"
    " AND NOT EXISTS (SELECT 1 FROM json_each({0}) WHERE type != 'text'))"
)
_IN_CALENDAR = "BETWEEN -62135596800000 AND 253402300799999"  # the years 1 to 9999
_OWN_TESTS = {
    **dict.fromkeys(LIST_NAMES, _IS_LIST),
    "expires": "({0} IS NULL OR +{0} = ~~{0} AND +{0} " + _IN_CALENDAR + ")",
    "corrections": "({0} IS NULL OR {0} GLOB '[[]{{*' AND json_valid({0}))",
}


def _test_of(name: str) -> str:
    return _OWN_TESTS.get(name, _COLUMN_TYPES[name][1]).format(COLUMNS[Row._fields.index(name)])


# An SQL expression that is true for a row of `records` that can be read as a `Row`.
IS_SOUND = " AND ".join(
    (
        *(_test_of(name) for name in _COLUMN_TYPES if name not in _ADDED),
        f"(coalesce({', '.join(_ADDED)}) IS NULL"  # as in most rows
        f" OR {' AND '.join(map(_test_of, _ADDED))})",
        f"time {_IN_CALENDAR}",
        "(metadata = '{}' OR (metadata GLOB '{*' AND json_valid(metadata)))",
        "passages >= 0 AND (passages = 0) = (length(vectors) = 0)",
        "(passages = 0 OR length(vectors) % (4 * passages) = 0)",
    )
)


def create(connection: sqlite3.Connection) -> None:
    for statement in _FORMAT_1:
        connection.execute(statement)
    _upgrade_from(connection, 1)


def upgrade(connection: sqlite3.Connection, path: object) -> None:
    """Bring the file to this release's format, as part of the write transaction that is open.

    No record is rewritten. Another process may have upgraded the file since we opened it.
    """
    if (version := format_of(connection)) != FORMAT_VERSION:
        _refuse_newer(version, path)
        _upgrade_from(connection, version)


def _upgrade_from(connection: sqlite3.Connection, version: int) -> None:
    for name in _fields_after(version):
        connection.execute(f"ALTER TABLE records ADD COLUMN {name} {_COLUMN_TYPES[name][0]}")
    for later in range(version + 1, FORMAT_VERSION + 1):
        for statement in _ADDITIONS.get(later, ()):
            connection.execute(statement)
    connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def format_of(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def stand_ins(connection: sqlite3.Connection) -> str:
    """A WITH clause that makes an older file look upgraded, since reading must never write."""
    if (version := format_of(connection)) >= FORMAT_VERSION:
        return ""
    added = [f"NULL AS {name}" for name in _fields_after(version)]
    tables = []
    if version < 2:
        added.append(f"{_OLD_NAME} AS {_NEW_NAME}")
        tables.append("replacements (tenant, id, replaced) AS (SELECT '', '', '' WHERE 0)")
    tables.append(f"records AS (SELECT *, {', '.join(added)} FROM main.records)")
    return f"WITH {', '.join(tables)} "


def _fields_after(version: int) -> list[str]:
    return [name for name, format in _FORMAT_OF.items() if format > max(version, 1)]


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
    _refuse_newer(version, path)
    return False


def _refuse_newer(version: int, path: object) -> None:
    if version > FORMAT_VERSION:
        raise StoreError(
            f"{path} has format {version}, and this release reads up to "
            f"{FORMAT_VERSION}: upgrade recallplan. The file was not changed"
        )


def foreign(path: object) -> StoreError:
    return StoreError(f"{path} is not a recallplan store. The file was not changed")
