"""The SQLite file: its format, how it is opened, and transactions on it."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from executors.errors import StoreError

FORMAT_VERSION = 1
IN_MEMORY = ":memory:"

_APPLICATION_ID = 0x52504C4E  # "RPLN"
_BUSY_SECONDS = 60.0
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


class SqliteFile:
    """One connection, which threads take in turn. Other processes may have the file open too."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._connection: sqlite3.Connection | None = None
        self._lock = threading.RLock()

    def open(self) -> None:
        with self._lock, self._translating_errors():
            if self._connection is not None:
                return
            self._check_before_connecting()
            connection = sqlite3.connect(
                self.path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
            try:
                self._prepare(connection)
            except BaseException:
                connection.close()
                raise
            self._connection = connection

    def close(self) -> None:
        with self._lock, self._translating_errors():
            if self._connection is not None:
                self._connection.close()
                self._connection = None

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[sqlite3.Connection]:
        """A consistent snapshot; with `write`, changes that are kept all or none."""
        with self._lock, self._translating_errors():
            if self._connection is None:
                raise StoreError(f"the store {self.path} is closed")
            with self._connection as connection:
                connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                yield connection

    def _check_before_connecting(self) -> None:
        """Refuse a file through a read-only connection: closing another could rewrite it."""
        path = Path(self.path)
        if self.path == IN_MEMORY:
            return
        if path.is_dir():
            raise StoreError(f"{path} is a folder; the store is one file, such as {path}/memory.db")
        if not path.parent.is_dir():
            raise StoreError(f"cannot create {path}: there is no folder {path.parent}")
        if path.exists() and Path(f"{path}-wal").exists():
            address = f"{path.absolute().as_uri()}?mode=ro"
            with closing(sqlite3.connect(address, uri=True, timeout=_BUSY_SECONDS)) as connection:
                self._is_blank(connection)
        elif path.exists() and path.stat().st_size == 1:  # SQLite takes one byte for an empty file
            raise self._foreign()

    def _prepare(self, connection: sqlite3.Connection) -> None:
        if self._is_blank(connection):
            connection.execute("PRAGMA page_size = 8192")  # four records, not two, to a page
            _switch_to_wal(connection)
            with connection:
                connection.execute("BEGIN IMMEDIATE")
                if self._is_blank(connection):  # another process may have been quicker
                    for statement in _SCHEMA:
                        connection.execute(statement)
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute("PRAGMA secure_delete = ON")

    def _is_blank(self, connection: sqlite3.Connection) -> bool:
        """True for a new file, False for a store that we can read; anything else is refused."""
        application, version, tables = connection.execute(
            """SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)
            FROM pragma_application_id, pragma_user_version"""
        ).fetchone()
        if (application, version, tables) == (0, 0, 0):
            return True
        if application != _APPLICATION_ID:
            raise self._foreign()
        if version > FORMAT_VERSION:
            raise StoreError(
                f"{self.path} has format {version}, and this release reads up to "
                f"{FORMAT_VERSION}: upgrade recallplan. The file was not changed"
            )
        return False

    def _foreign(self) -> StoreError:
        return StoreError(f"{self.path} is not a recallplan store. The file was not changed")

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_NOTADB:
                raise self._foreign() from error
            raise StoreError(f"cannot use the store {self.path}: {error}") from error


def _switch_to_wal(connection: sqlite3.Connection) -> None:
    # This one statement fails at once, not after the busy timeout, if another process is in it.
    give_up = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL").fetchall()
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > give_up:
                raise
            time.sleep(0.01)
