"""The SQLite file's format, and how a connection to it is made."""

import os
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TypeVar

from executors.drivers.workers import stop_if_cancelled
from executors.errors import StoreError

T = TypeVar("T")

FORMAT_VERSION = 1
IN_MEMORY = ":memory:"
BUSY_SECONDS = 60.0

_APPLICATION_ID = 0x52504C4E  # "RPLN"
_SCHEMA = (
    "CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
    "CREATE TABLE tenants (tenant TEXT PRIMARY KEY, epoch TEXT NOT NULL, version INTEGER NOT NULL)",
    """CREATE TABLE changes (
        tenant TEXT NOT NULL, version INTEGER NOT NULL, ids TEXT NOT NULL,
        PRIMARY KEY (tenant, version))""",
    """CREATE TABLE records (
        tenant TEXT NOT NULL, id TEXT NOT NULL, position INTEGER NOT NULL,
        revision INTEGER NOT NULL, time INTEGER NOT NULL, text TEXT NOT NULL, actor TEXT,
        thread TEXT, title TEXT, kind TEXT NOT NULL, key TEXT, source TEXT, metadata TEXT NOT NULL,
        analyser INTEGER NOT NULL, terms TEXT NOT NULL, traits INTEGER NOT NULL, title_key TEXT,
        passages INTEGER NOT NULL, vectors BLOB NOT NULL,
        PRIMARY KEY (tenant, id))""",
    "CREATE INDEX records_by_key ON records (tenant, key, id) WHERE key IS NOT NULL",
    """CREATE TABLE state (
        tenant TEXT NOT NULL, namespace TEXT NOT NULL, name TEXT NOT NULL,
        revision INTEGER NOT NULL, value TEXT NOT NULL,
        PRIMARY KEY (tenant, namespace, name))""",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)


def connect(path: Path, *, frozen: bool = False) -> sqlite3.Connection:
    """Create the store or check its format. With `frozen`, take it that no one is writing."""
    if str(path) != IN_MEMORY:
        _check_before_connecting(path)
    connection = sqlite3.connect(
        f"{path.absolute().as_uri()}?immutable=1" if frozen else path,
        uri=frozen,
        timeout=BUSY_SECONDS,
        isolation_level=None,
        check_same_thread=False,
    )
    try:
        _prepare(connection, path)
    except BaseException:
        connection.close()
        raise
    return connection


def is_frozen(path: Path) -> bool:
    """Whether we may only read the file, and no one has it open.

    An ordinary connection would have to create the log, and fail or leave a read-only one behind.
    """
    if str(path) == IN_MEMORY or not path.is_file() or _has_log(path):
        return False
    return not (os.access(path, os.W_OK) and os.access(path.resolve().parent, os.W_OK))


def patiently(attempt: Callable[[], T]) -> T:
    """Try again while another process has the file locked. SQLite's own wait cannot be ended."""
    give_up, pause = time.monotonic() + BUSY_SECONDS, 0.001
    while True:
        try:
            return attempt()
        except sqlite3.OperationalError as error:
            if error_code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > give_up:
                raise
        time.sleep(pause)
        pause = min(2 * pause, 0.02)
        stop_if_cancelled()


def error_code(error: Exception) -> int:
    """SQLite's primary code, or 0 for an error from elsewhere."""
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


def foreign(path: object) -> StoreError:
    return StoreError(f"{path} is not a recallplan store. The file was not changed")


def _has_log(path: Path) -> bool:
    return Path(f"{path.resolve()}-wal").exists()


def _check_before_connecting(path: Path) -> None:
    """Refuse a file through a read-only connection: closing another could rewrite it."""
    if path.is_dir():
        raise StoreError(f"{path} is a folder; the store is one file, such as {path}/memory.db")
    if not path.parent.is_dir():
        raise StoreError(f"cannot create {path}: there is no folder {path.parent}")
    if not path.exists():
        if not os.access(path.parent, os.W_OK):
            raise StoreError(f"cannot create {path}: its folder is read-only")
    elif _has_log(path):
        address = f"{path.absolute().as_uri()}?mode=ro"
        with closing(sqlite3.connect(address, uri=True, timeout=BUSY_SECONDS)) as connection:
            _is_blank(connection, path)
    elif path.stat().st_size == 1:  # SQLite takes one byte for an empty file
        raise foreign(path)


def _prepare(connection: sqlite3.Connection, path: Path) -> None:
    if _is_blank(connection, path):
        connection.execute("PRAGMA page_size = 8192")  # four records, not two, to a page
        # This statement fails at once, not after the busy timeout, if another process is in it.
        patiently(lambda: connection.execute("PRAGMA journal_mode = WAL").fetchall())
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            if _is_blank(connection, path):  # another process may have been quicker
                for statement in _SCHEMA:
                    connection.execute(statement)
    connection.execute("PRAGMA synchronous = FULL")
    connection.execute("PRAGMA secure_delete = ON")


def _is_blank(connection: sqlite3.Connection, path: Path) -> bool:
    """True for a new file, False for a store that we can read; anything else is refused."""
    application, version, tables = connection.execute(
        """SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)
        FROM pragma_application_id, pragma_user_version"""
    ).fetchone()
    if (application, version, tables) == (0, 0, 0):
        return True
    if application != _APPLICATION_ID:
        raise foreign(path)
    if version > FORMAT_VERSION:
        raise StoreError(
            f"{path} has format {version}, and this release reads up to "
            f"{FORMAT_VERSION}: upgrade recallplan. The file was not changed"
        )
    return False
