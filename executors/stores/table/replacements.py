"""Finds the rows that name an id in their `replaces`."""

from collections.abc import Iterable, Sequence
from itertools import compress

from executors.stores.rows import Row

_ID_BYTES = 400  # an id, a set and their place in the dict


class Replacements:
    def __init__(self) -> None:
        # It stays set, because a search may still hold a row that has been removed.
        self.ever_used = False
        self._rows: dict[str, set[int]] = {}  # by the id that they replace

    @property
    def size(self) -> int:
        return len(self._rows) * _ID_BYTES

    def rows_replacing(self, ids: Iterable[str]) -> set[int]:
        return {row for id in ids for row in self._rows.get(id, ())}

    def add(self, rows: range, records: Sequence[Row], column: Sequence[str | None]) -> None:
        """`column` is the records' `replaces`, which most tenants never set."""
        if any(column):
            self.ever_used = True
            for row, record in compress(zip(rows, records, strict=True), column):
                for id in record.listed("replaces"):
                    self._rows.setdefault(id, set()).add(row)

    def remove(self, row: int, record: Row) -> None:
        for id in set(record.listed("replaces")):
            self._rows[id].remove(row)
            if not self._rows[id]:
                del self._rows[id]
