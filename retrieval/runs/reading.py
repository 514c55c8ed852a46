"""Reads rows: a page for a caller, or all of them in bounded memory."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

from executors.drivers.steps import Steps, call
from executors.errors import StoreError
from executors.stores.table_rows import (
    AppendsSeen,
    KeptRow,
    RowCount,
    RowPlace,
    TableRows,
    is_full_page,
)
from planner.checks import check_count
from retrieval.backend import TenantStore
from retrieval.runs.cursors import read_cursor, write_cursor
from retrieval.runs.selecting import RowSelection
from retrieval.tables import TableDescriptor, VersionMismatch, is_compatible

_PAGE = 2000


class RowPage(list[Any]):
    """A list of rows, each a model such as `HoldingsRow`. The last page has no `next_cursor`."""

    def __init__(self, rows: Iterable[Any] = (), next_cursor: str | None = None) -> None:
        super().__init__(rows)
        self.next_cursor = next_cursor


class ReadRow(NamedTuple):
    place: RowPlace  # which has its run
    values: dict[str, Any]  # JSON, by column
    owner: str | None
    record: str | None


@dataclass(frozen=True)
class RowReader:
    """The rows that a viewer may see, of the appends that had committed when it was opened."""

    rows: TableRows
    seen: AppendsSeen

    @classmethod
    def open(cls, store: TenantStore) -> Steps[Self]:
        rows = yield from (yield from store.backend.ready()).table_rows(store.tenant, store.viewer)
        return cls(rows, (yield from rows.snapshot()))

    def counts(self) -> Steps[list[RowCount]]:
        return self.rows.counts(self.seen)

    def scan(self, selection: RowSelection, take: Callable[[list[ReadRow]], object]) -> Steps[None]:
        """Call `take` off the event loop with the matching rows, a part at a time and in order."""
        after = None
        while True:
            found, after = yield from self._next(selection, after, _PAGE)
            if found:
                yield from call(take, found)
            if after is None:
                return

    def page(
        self, selection: RowSelection, limit: int | None, cursor: str | None
    ) -> Steps[RowPage]:
        found, next_cursor = yield from self.plain_page(selection, limit, cursor)
        models = yield from call(lambda: [selection.table.row_model(**x.values) for x in found])
        return RowPage(models, next_cursor)

    def plain_page(
        self, selection: RowSelection, limit: int | None, cursor: str | None
    ) -> Steps[tuple[list[ReadRow], str | None]]:
        table, found = selection.table, list[ReadRow]()
        after = None if cursor is None else read_cursor(table.name, cursor)
        limit = None if limit is None else check_count("limit", limit)
        size = _PAGE if limit is None else min(limit + 1, _PAGE)
        while True:  # until one row more than the limit shows that there is another page
            more, after = yield from self._next(selection, after, size)
            found += more
            if (is_full := limit is not None and len(found) > limit) or after is None:
                break
            size = min(4 * size, _PAGE)
        del found[len(found) if limit is None else limit :]
        return found, write_cursor(table.name, found[-1].place) if is_full else None

    def _next(
        self, selection: RowSelection, after: RowPlace | None, size: int
    ) -> Steps[tuple[list[ReadRow], RowPlace | None]]:
        """The matches among the next `size` rows, and where to go on if there may be more."""
        kept = yield from self.rows.read(self.seen, selection.query, after, size)
        found = yield from call(_matching, selection, kept)
        return found, kept[-1].place if is_full_page(kept, size) else None


def _matching(selection: RowSelection, kept: list[KeptRow]) -> list[ReadRow]:
    table, _, where = selection
    rows = (
        ReadRow(row.place, _values(table, row), row.access and row.access.owner, row.record)
        for row in kept
    )
    return [row for row in rows if not where or where.matches(row.values)]


def _values(table: TableDescriptor, row: KeptRow) -> dict[str, Any]:
    ours, (major, minor) = table.version, row.version
    is_ours = (major, minor) == (ours.major, ours.minor)
    if not (is_ours or is_compatible(replace(ours, major=major, minor=minor))):
        raise VersionMismatch(
            f"{table.name} of run {row.place.run!r} has schema version {major}.{minor}, but this "
            f"release reads {ours.major}.x"
        )
    try:
        values = dict(json.loads(row.body))
        if is_ours and len(values) != len(table.columns):
            raise ValueError
    except (TypeError, ValueError):
        problem = f"a row of {table.name} at tick {row.place.tick} of run {row.place.run!r}"
        raise StoreError(f"the store is damaged: {problem} is unreadable") from None
    if is_ours:
        return values
    return {each.name: values[each.name] for each in table.columns if each.name in values}
