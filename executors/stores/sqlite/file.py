"""Connections and transactions on a SQLite file that threads and processes share."""

import json
import os
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar
from weakref import WeakSet

from executors.drivers.workers import finish_even_if_cancelled, stop_if_cancelled
from executors.errors import StoreError
from executors.forking import before_fork, fork_safe_lock
from executors.observing import observer
from executors.stores.sqlite.inodes import Inodes, displaced
from executors.stores.sqlite.schema import create, foreign, is_blank, upgrade

T = TypeVar("T")

_IN_MEMORY = ":memory:"
_BUSY_SECONDS = 60.0
# How long a deletion waits for other processes to finish reading the write-ahead log.
_READER_WAIT_SECONDS = 0.25


class DamageError(Exception):
    """A transaction read invalid stored data. `SqliteFile` turns this into a StoreError."""


class SqliteFile:
    """One connection, shared by threads under a lock. Other processes may use the file too."""

    def __init__(self, path: str) -> None:
        self.path = path
        # Absolute, because we may connect again after the process has changed directory.
        self._absolute_path = Path(path) if path == _IN_MEMORY else Path(path).absolute()
        self._is_open = False
        self._connection: sqlite3.Connection | None = None
        self._inodes: Inodes | None = None  # of the connection's files
        self._wal_has_deleted_text = False
        self._lock = fork_safe_lock()
        if path != _IN_MEMORY:
            with _listing:
                _files.add(self)

    def open(self) -> None:
        with self._translating_errors(), self._lock, self._connected():
            self._is_open = True

    def close(self) -> None:
        with self._translating_errors(), self._lock:
            self._is_open = False
            self._disconnect()

    @contextmanager
    def transaction(
        self, *, write: bool = False, erase: bool = False
    ) -> Iterator[sqlite3.Connection]:
        """A consistent snapshot; with `write`, an atomic set of changes.

        With `erase` as well, deleted data is then removed from the write-ahead log.
        """
        with self._translating_errors(), ExitStack() as held:
            connection = _retry_while_busy(lambda: self._begin(held, write=write))
            changes = connection.total_changes
            with connection:
                if write:
                    upgrade(connection, self.path)
                yield connection
                if write:
                    finish_even_if_cancelled()
            if write:
                self._check_in_place()  # the file may have gone during the transaction
                erases = erase and connection.total_changes > changes
                self._wal_has_deleted_text |= erases
                self._truncate_wal(connection, _READER_WAIT_SECONDS if erases else 0)

    def empty_log(self) -> None:
        """Remove old versions of rows from the write-ahead log, now or with the next write."""
        with self._translating_errors(), self._lock:
            self._wal_has_deleted_text = True
            if self._connection:
                self._check_in_place()
                self._truncate_wal(self._connection)

    def query(self, statement: str, parameters: Sequence[object]) -> list[Any]:
        """The rows of one statement. An open connection runs it without an explicit transaction."""
        with self._translating_errors(), self._lock:
            if self._connection:
                self._check_in_place()
                return self._connection.execute(statement, parameters).fetchall()
        with self.transaction() as connection:
            return connection.execute(statement, parameters).fetchall()

    def _begin(self, held: ExitStack, *, write: bool) -> sqlite3.Connection:
        """Begin a transaction. A blocked write fails at once, so that it holds up no readers."""
        with ExitStack() as attempt:
            attempt.enter_context(self._lock)
            stop_if_cancelled()
            if not self._is_open:
                raise StoreError(f"the store {self.path} is closed")
            connection = attempt.enter_context(self._connected())
            if write:
                _execute_within(0, connection, "BEGIN IMMEDIATE")
            else:
                connection.execute("BEGIN")
            held.push(attempt.pop_all())
        return connection

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        frozen = self._connection is None and _is_frozen(self._absolute_path)
        self._check_in_place()
        if self._connection is None:
            self._connection = _connect(self._absolute_path, frozen=frozen)
            self._inodes = None if self.path == _IN_MEMORY else Inodes(self._absolute_path)
        try:
            yield self._connection
        finally:
            if frozen:  # an immutable connection would never see later writes
                self._disconnect()

    def _check_in_place(self) -> None:
        if self._connection is None:
            if self._is_open and not self._absolute_path.exists():
                raise displaced(self._absolute_path)  # connecting would create an empty store
        elif self._inodes:
            try:
                self._inodes.check()
            except StoreError:
                # Left as it is, our log would be applied to the file that took the place of ours.
                if self._inodes.log_is_unchanged:
                    _checkpoint(self._connection, _READER_WAIT_SECONDS)
                raise

    def _disconnect(self) -> None:
        if connection := self._connection:
            with suppress(StoreError, OSError):  # the log may be another file's by now
                self._check_in_place()
                self._truncate_wal(connection)
            self._connection = None
            connection.close()

    def _truncate_wal(self, connection: sqlite3.Connection, seconds: float = 0) -> None:
        # The write has committed. If a reader or a full disk blocks this, the next write retries.
        if self._wal_has_deleted_text:
            self._wal_has_deleted_text = not _checkpoint(connection, seconds)

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except (DamageError, json.JSONDecodeError, UnicodeDecodeError) as error:
            raise self._damaged(error) from error
        except (sqlite3.Error, OSError) as error:
            if _error_code(error) == sqlite3.SQLITE_NOTADB:
                raise foreign(self.path) from error
            if _error_code(error) == sqlite3.SQLITE_CORRUPT:
                raise self._damaged(error) from error
            if str(error).startswith("Could not decode"):  # has no code, and quotes the record
                raise self._damaged(DamageError("it holds text that is not UTF-8")) from None
            raise StoreError(f"cannot use the store {self.path}: {error}") from error

    def _damaged(self, cause: Exception) -> StoreError:
        return StoreError(f"the store {self.path} is damaged: {cause}")


def _connect(path: Path, *, frozen: bool) -> sqlite3.Connection:
    """Create the store or check its format. With `frozen`, open the file as immutable."""
    if str(path) != _IN_MEMORY:
        _check_before_connecting(path)
    connection = sqlite3.connect(
        f"{path.absolute().as_uri()}?immutable=1" if frozen else path,
        uri=frozen,
        timeout=_BUSY_SECONDS,
        isolation_level=None,
        check_same_thread=False,
    )
    try:
        _prepare(connection, path)
    except BaseException:
        connection.close()
        raise
    return connection


def _is_frozen(path: Path) -> bool:
    """Whether the file is read-only to this process, and no other process has it open.

    An ordinary connection would try to create the write-ahead log, and either fail or leave a
    read-only log behind.
    """
    if str(path) == _IN_MEMORY or not path.is_file() or _has_log(path):
        return False
    return not (os.access(path, os.W_OK) and os.access(path.resolve().parent, os.W_OK))


def _retry_while_busy(attempt: Callable[[], T]) -> T:
    """Retry while another process locks the file. SQLite's own wait is not cancellable."""
    give_up, pause = time.monotonic() + _BUSY_SECONDS, 0.001
    while True:
        try:
            return attempt()
        except sqlite3.OperationalError as error:
            if _error_code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > give_up:
                raise
        observer.get().store_retried()
        time.sleep(pause)
        pause = min(2 * pause, 0.02)
        stop_if_cancelled()


def _error_code(error: Exception) -> int:
    """SQLite's primary code, or 0 for an error from elsewhere."""
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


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
        with closing(sqlite3.connect(address, uri=True, timeout=_BUSY_SECONDS)) as connection:
            is_blank(connection, path)
    elif path.stat().st_size == 1:  # SQLite takes one byte for an empty file
        raise foreign(path)


def _prepare(connection: sqlite3.Connection, path: Path) -> None:
    if is_blank(connection, path):
        connection.execute("PRAGMA page_size = 8192")  # a page then holds four typical records
        # This statement fails at once, not after the busy timeout, if another process is in it.
        _retry_while_busy(lambda: connection.execute("PRAGMA journal_mode = WAL").fetchall())
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            if is_blank(connection, path):  # another process may have been quicker
                create(connection)
    connection.execute("PRAGMA synchronous = FULL")
    connection.execute("PRAGMA secure_delete = ON")


def _checkpoint(connection: sqlite3.Connection, seconds: float) -> bool:
    """Move the write-ahead log's pages into the file, and empty it. Returns whether that worked."""
    with suppress(sqlite3.OperationalError):
        return not _execute_within(seconds, connection, "PRAGMA wal_checkpoint(TRUNCATE)")[0][0]
    return False


def _execute_within(
    seconds: float, connection: sqlite3.Connection, statement: str
) -> list[tuple[int, ...]]:
    """Execute a statement with a busy timeout of `seconds` in place of the default."""
    connection.execute(f"PRAGMA busy_timeout = {seconds * 1000:.0f}")
    try:
        return connection.execute(statement).fetchall()
    finally:
        connection.execute(f"PRAGMA busy_timeout = {_BUSY_SECONDS * 1000:.0f}")


# A forked child inherits a connection but not its locks, so another process could delete the WAL
# and lose the child's writes. So every file disconnects before a fork, and both sides reconnect.
_files: WeakSet[SqliteFile] = WeakSet()
_listing = fork_safe_lock()


@before_fork
def _disconnect_all() -> None:
    for file in list(_files):
        file._disconnect()
