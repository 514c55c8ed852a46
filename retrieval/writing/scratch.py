"""A temporary SQLite database, for working data that is looked up and may not fit in memory."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from executors.errors import StoreError
from executors.forking import fork_safe_lock


class ScratchDatabase:
    """One transaction that is never committed. SQLite spills it to a file that it has unlinked."""

    def __init__(self, files: ExitStack, schema: str) -> None:
        self._lock = fork_safe_lock()  # a cancelled task closes it while its worker may still run
        self._db = sqlite3.connect("", isolation_level=None, check_same_thread=False)
        files.callback(self._close)
        self._db.executescript(
            f"PRAGMA journal_mode = OFF; PRAGMA cache_size = -32000; {schema}; BEGIN"
        )

    def run(self, query: str, *values: object) -> Sequence[Any]:
        with self._using():
            return self._db.execute(query, values).fetchall()

    def run_for_each(self, query: str, rows: Iterable[Sequence[object]]) -> None:
        with self._using():
            self._db.executemany(query, rows)

    def changes(self, query: str, *values: object) -> bool:
        """Run a statement, and return whether it changed any row."""
        with self._using():
            return self._db.execute(query, values).rowcount > 0

    @contextmanager
    def _using(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except sqlite3.OperationalError as error:
            raise StoreError(f"cannot use a temporary file for so many records: {error}") from error

    def _close(self) -> None:
        with self._lock:
            self._db.close()
