"""Records as numbered rows, with a column for all that ranking needs to know of them."""

import marshal
from collections.abc import Iterable, Sequence
from operator import itemgetter
from typing import Any

import numpy as np

from executors.arrays import Integers
from executors.errors import StoreError
from executors.stores.rows import NO_TIME as NO_TIME
from executors.stores.rows import Row
from executors.stores.table.growing import Growing
from executors.stores.table.labels import Labels
from executors.stores.table.postings import Postings
from executors.stores.table.replacements import Replacements
from executors.stores.table.vectors import VectorIndex
from planner.text.analysis import ANALYSER_VERSION

# Packed with marshal, a record takes less than half the memory of a tuple of objects.
StoredRow = Row | bytes

ROW_BYTES = 400  # beyond its text: its other fields, and its places in the look-up tables

UNPACKED_ROWS = 2000  # most tenants have no more, and their searches need not unpack anything
UNPACKED_BYTES = 700  # of a record, beyond its text, terms and metadata
_LABELLED = ("actor", "thread", "kind", "key", "title_key", "owner")
_WITHOUT_VECTORS = itemgetter(slice(-1))


def unpacked(stored: StoredRow) -> Row:
    """The record. One from a table lacks its vectors."""
    if isinstance(stored, bytes):
        return tuple.__new__(Row, (*marshal.loads(stored), b""))  # quicker than Row._make
    return stored


class RecordTable:
    """Each write of a record gets the next row, and a removal leaves its row empty.

    The columns of a row never change, so a search can read them while one writer goes on.
    A `compact` table packs its records and quantises its vectors, once there are many.
    """

    def __init__(self, *, compact: bool) -> None:
        self.row_of: dict[str, int] = {}  # by id
        self.stored: list[StoredRow] = []
        self.alive = Growing(bool)
        self.removals = 0
        self.times = Growing(np.int64)  # milliseconds since 1970
        self.positions = Growing(np.int64)  # they order the records of equal time
        self.lengths = Growing(np.int32)  # in terms
        self.traits = Growing(np.int16)
        self.is_ascii = Growing(bool)
        self.labels = {field: Labels() for field in _LABELLED}
        self.has_key_scopes = False  # if so, the labels of "key" are keys with their scopes
        self.has_restricted = False  # whether it has ever held a record that is not public
        self.replacements = Replacements()
        self.postings = Postings()
        self.vectors = VectorIndex(compact=compact)
        self._compact = compact
        self._stored_bytes = 0

    def __len__(self) -> int:
        """The number of rows, empty ones included."""
        return len(self.stored)

    @property
    def size(self) -> int:
        """An estimate, in bytes."""
        labels = sum(each.size for each in self.labels.values())
        rows = self._stored_bytes + len(self) * ROW_BYTES // 2
        return rows + labels + self.replacements.size + self.postings.size + self.vectors.size

    def sort_key(self, row: int) -> tuple[int, int]:
        """Orders rows by time."""
        return self.times.values.item(row), self.positions.values.item(row)

    def time_order(self, rows: Integers, within: Integers | None = None) -> Integers:
        """The indices that sort `rows` oldest first, or by `within` and then so."""
        keys = (self.positions.values[rows], self.times.values[rows])
        return np.lexsort(keys if within is None else (*keys, within))

    def add(self, records: Sequence[Row]) -> range:
        """Add records whose ids the table lacks, and return their rows."""
        rows = range(len(self), len(self) + len(records))
        if not records:
            return rows
        columns = _columns(records)
        if set(columns["analyser"]) != {ANALYSER_VERSION}:
            columns = _columns(records := list(map(Row.up_to_date, records)))
        self._check_vectors(columns)
        self.vectors.add(columns["passages"], b"".join(columns["vectors"]))
        self.lengths.extend(self.postings.add(columns["terms"]))
        self.times.extend(columns["time"])
        self.positions.extend(columns["position"])
        self.traits.extend(columns["traits"])
        self.is_ascii.extend(list(map(str.isascii, columns["text"])))
        self.alive.extend(np.ones(len(rows), bool))
        self.replacements.add(rows, records, columns["replaces"])
        self.has_restricted |= any(columns["visibility"])
        if any(columns["key_scope"]):
            self.has_key_scopes, columns["key"] = True, tuple(map(Row.scoped_key, records))
        for field, labels in self.labels.items():
            labels.extend(columns[field])
        fields = map(_WITHOUT_VECTORS, records)
        stored: list[StoredRow]
        if self._compact and rows.stop > UNPACKED_ROWS:
            stored = list(map(marshal.dumps, fields))
            self._stored_bytes += sum(map(len, stored))
        else:
            stored = [Row._make((*each, b"")) for each in fields]
            self._stored_bytes += sum(map(_size, stored))
        self.stored += stored
        self.row_of.update(zip(columns["id"], rows, strict=True))
        return rows

    def remove(self, ids: Iterable[str]) -> dict[int, Row]:
        """Empty the rows of these records, and return what each row held."""
        removed = {row: unpacked(self.stored[row]) for row in map(self.row_of.pop, ids)}
        # First, so that a search which finds a row's postings gone can see why.
        self.removals += len(removed)
        self.alive.values[list(removed)] = False
        self.postings.remove({row: record.terms.split() for row, record in removed.items()})
        for row, record in removed.items():
            self._stored_bytes -= _size(self.stored[row])
            self.stored[row] = b""
            self.replacements.remove(row, record)
            for field, labels in self.labels.items():
                labels.release(record.scoped_key() if field == "key" else getattr(record, field))
        return removed

    def _check_vectors(self, columns: dict[str, tuple[Any, ...]]) -> None:
        shapes = zip(columns["passages"], map(len, columns["vectors"]), strict=True)
        examples = dict(zip(shapes, columns["id"], strict=True))
        sizes = {length / passages: id for (passages, length), id in examples.items() if passages}
        if len({*sizes, 4 * self.vectors.dimensions} - {0}) > 1:
            suspects = " or ".join(map(repr, sizes.values()))
            raise StoreError(f"the store is damaged: record {suspects} has vectors of a wrong size")


def _size(stored: StoredRow) -> int:
    if isinstance(stored, bytes):
        return len(stored)
    return UNPACKED_BYTES + len(stored.text) + len(stored.terms) + len(stored.metadata)


def _columns(records: Sequence[Row]) -> dict[str, tuple[Any, ...]]:
    return dict(zip(Row._fields, zip(*records, strict=True), strict=True))
