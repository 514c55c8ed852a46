"""The rows of a tenant's typed tables, in the form in which every store keeps them.

A store holds a row as JSON and does not know its table's columns. Rows lie apart from records, so
writing them changes neither the tenant's version nor its search index.

Each append has a number, which is the time in microseconds or else one more than the last number.
A count of appends would tell a viewer, through a cursor, how many are hidden.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, Protocol

from executors.drivers.steps import Steps
from executors.stores.rows import Row
from planner.visibility import Viewer

# The ids of the records that make rows searchable start with this. Deleting one deletes its row.
ROW_RECORD_PREFIX = "~row:"
LAST_TICK = 2**63 - 1
LONGEST_LABEL = 1000  # in characters, of a value in `RowQuery.labels`
PAGE_CHARACTERS = 8_000_000  # of rows' JSON, at which a read may stop short of its limit


class RowAccess(NamedTuple):
    """Who may see a row. The fields mean what a record's do."""

    visibility: str
    audience: tuple[str, ...]
    owner: str | None


class RowBatch(NamedTuple):
    """A part of an append, by columns, since an object for each row would double its cost.

    A column that is empty applies to none of the rows.
    """

    table: str
    run: str
    ticks: Sequence[int]
    bodies: Sequence[str]  # JSON objects
    positions: Sequence[int] = ()  # rising through an append; if empty, rows are numbered from 0
    accesses: Sequence[RowAccess] = ()
    record_ids: Sequence[str] = ()  # of the records that make the rows searchable
    lookups: Sequence[str] = ()  # indexed digests, by which the rows are found again
    records: Sequence[Row] = ()  # those of `record_ids` that are new


class RowAppend(NamedTuple):
    version: tuple[int, int]  # of the schema: major and minor
    batches: Iterable[RowBatch]  # can be iterated more than once, which may block
    key: str | None = None  # nothing is stored if the tenant has a row of an append with this key


class RowPlace(NamedTuple):
    """A table's rows are read in this order."""

    run: str
    tick: int
    append: int
    position: int


class KeptRow(NamedTuple):
    place: RowPlace
    version: tuple[int, int]
    body: str
    access: RowAccess | None
    record: str | None


class AppendsSeen(NamedTuple):
    """A snapshot: the appends that had committed at one moment. Reads that share it agree."""

    first: int
    last: int
    unfinished: tuple[int, ...] = ()


class RowQuery(NamedTuple):
    table: str
    run: str | None = None
    first_tick: int = 0
    last_tick: int = LAST_TICK
    # The texts that a column may have. They narrow the scan, and the caller has the last word.
    labels: Mapping[str, Sequence[str]] = {}
    record: str | None = None
    lookup: str | None = None


class RowCount(NamedTuple):
    run: str
    table: str
    rows: int


class TableRows(Protocol):
    """One tenant's rows. With a viewer, what is hidden is not read, counted or deleted."""

    def append(self, append: RowAppend, generation: str | None) -> Steps[bool]:
        """Store all the rows and their records, or none. Returns False if the key was taken."""

    def snapshot(self) -> Steps[AppendsSeen]: ...

    def read(
        self, seen: AppendsSeen, query: RowQuery, after: RowPlace | None, limit: int
    ) -> Steps[list[KeptRow]]:
        """The next rows. If they are a full page, there may be more."""

    def counts(self, seen: AppendsSeen) -> Steps[list[RowCount]]:
        """In the order of runs and then of tables. Those with no rows are left out."""

    def delete(self, seen: AppendsSeen, run: str) -> Steps[int]:
        """Delete a run's rows. The caller deletes their records first."""


def is_full_page(rows: Sequence[KeptRow], limit: int) -> bool:
    return len(rows) == limit or sum(len(row.body) for row in rows) >= PAGE_CHARACTERS


def is_shown(access: RowAccess | None, viewer: Viewer | None) -> bool:
    return access is None or viewer is None or viewer.sees(*access)


def row_record_ids(ids: Iterable[str]) -> list[str]:
    return [id for id in ids if id.startswith(ROW_RECORD_PREFIX)]
