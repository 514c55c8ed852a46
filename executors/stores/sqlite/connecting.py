"""Connects to a SQLite store: creates a new file, and refuses one that is not a store."""

import os
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TypeVar

from executors.drivers.workers import stop_if_cancelled
from executors.errors import StoreError
from executors.stores.sqlite.schema import APPLICATION_ID, CREATE_STATEMENTS, FORMAT_VERSION

T = TypeVar("T")

IN_MEMORY = ":memory:"
BUSY_SECONDS = 60.0


def connect(path: Path, *, frozen: bool = False) -> sqlite3.Connection:
    """Create the store or check its format. With `frozen`, open the file as immutable."""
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
    """Whether the file is read-only to this process, and no other process has it open.

    An ordinary connection would try to create the write-ahead log, and either fail or leave a
    read-only log behind.
    """
    if str(path) == IN_MEMORY or not path.is_file() or _has_log(path):
        return False
    return not (os.access(path, os.W_OK) and os.access(path.resolve().parent, os.W_OK))


def patiently(attempt: Callable[[], T]) -> T:
    """Retry while another process locks the file. SQLite's own wait is not cancellable."""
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
    """Refuse a foreign file without changing it: closing a writable connection checkpoints it."""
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
        connection.execute("PRAGMA page_size = 8192")  # a page then holds four typical records
        # This statement fails at once, not after the busy timeout, if another process is in it.
        patiently(lambda: connection.execute("PRAGMA journal_mode = WAL").fetchall())
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            if _is_blank(connection, path):  # another process may have been quicker
                for statement in CREATE_STATEMENTS:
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
    if application != APPLICATION_ID:
        raise foreign(path)
    if version > FORMAT_VERSION:
        raise StoreError(
            f"{path} has format {version}, and this release reads up to "
            f"{FORMAT_VERSION}: upgrade recallplan. The file was not changed"
        )
    return False
