"""The ids of an import, in a temporary SQLite file, so that memory does not grow with them."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack

from retrieval.writing.scratch import ScratchDatabase

_PAGE = 5000
_SCHEMA = """
    CREATE TABLE ids (id TEXT PRIMARY KEY, number INTEGER) WITHOUT ROWID;
    CREATE TABLE contents (
        scope INTEGER, digest BLOB, times INTEGER, PRIMARY KEY (scope, digest)
    ) WITHOUT ROWID"""


class IdIndex:
    """Which record was the last to have each id, and how often each content has occurred."""

    def __init__(self, files: ExitStack) -> None:
        self._db = ScratchDatabase(files, _SCHEMA)
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[str]:
        after, query = "", "SELECT id FROM ids WHERE id > ? ORDER BY id LIMIT ?"
        while page := self._db.run(query, after, _PAGE):
            yield from (id for (id,) in page)
            (after,) = page[-1]

    def last_number(self, id: str) -> int | None:
        found = self._db.run("SELECT number FROM ids WHERE id = ?", id)
        return found[0][0] if found else None

    def add(self, numbered: Iterable[tuple[str, int]]) -> None:
        for id, number in numbered:
            if self._db.changes("INSERT OR IGNORE INTO ids VALUES (?, ?)", id, number):
                self._count += 1
            else:
                self._db.run("UPDATE ids SET number = ? WHERE id = ?", number, id)

    def remove(self, id: str) -> None:
        self._count -= self._db.changes("DELETE FROM ids WHERE id = ?", id)

    def clear(self) -> None:
        self._db.run("DELETE FROM ids")
        self._db.run("DELETE FROM contents")
        self._count = 0

    def occurrence(self, scope: int, digest: bytes) -> int:
        """Count this content once more. Returns 1 the first time that the scope has it."""
        if self._db.changes("INSERT OR IGNORE INTO contents VALUES (?, ?, 1)", scope, digest):
            return 1
        where = "WHERE scope = ? AND digest = ?"
        self._db.run(f"UPDATE contents SET times = times + 1 {where}", scope, digest)
        return int(self._db.run(f"SELECT times FROM contents {where}", scope, digest)[0][0])
