"""Adds those rows of an export that the tenant lacks, all in one append.

Rows have no ids, so they are compared by run, values and owner. Each stored row cancels one equal
row of the export. So a row that a run has twice comes back twice, and a repeat adds nothing.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Set
from contextlib import ExitStack
from functools import partial
from typing import Any, NamedTuple, Self

from executors.drivers.steps import Steps, call
from executors.stores.rows import Row
from executors.stores.table_rows import RowAppend, RowBatch
from planner.checks import brief
from planner.errors import InputError
from planner.visibility import Viewer
from retrieval.backend import TenantStore
from retrieval.runs.access import AGENT_COLUMNS, accesses_of
from retrieval.runs.appending import PreparedAppend, commit_append, prepare_append
from retrieval.runs.reading import ReadRow, RowReader
from retrieval.runs.selecting import select_rows
from retrieval.runs.staging import StagedRows
from retrieval.tables import SCHEMA_V, TableName, get_table, hash_row
from retrieval.writing.spool import Spool


class _Snapshot(NamedTuple):
    """What the rows of one saved graph share."""

    run: str
    observer: str
    tick: int
    owner: str | None

    @classmethod
    def of(cls, run: str, row: Mapping[str, Any], owner: str | None) -> Self:
        return cls(run, row["observer_agent_id"], row["tick"], owner)


def merge_rows(store: TenantStore, staged: StagedRows) -> Steps[dict[str, int]]:
    """Returns how many rows were added to each table."""
    latest = yield from _cancel_stored(store, staged)
    added: Counter[str] = Counter()
    with ExitStack() as files:
        batches, embedded = Spool[RowBatch](files), list[Row]()
        for name, run in staged.counts:
            table, rows = get_table(name), staged.rows(name, run)
            origins = staged.origins(name, run)
            with ExitStack() as own:
                part = yield from prepare_append(own, store, table, rows, run, origins=origins)
                yield from call(_copy, part.append.batches, batches)
            added[name.value] += part.rows
            embedded = embedded or part.embedded
        # Two merges that race each other have the same key, so only one of them is stored. A
        # later merge has seen that one's rows, so its key differs.
        digest = yield from call(staged.digest)
        key = hash_row([store.viewer and store.viewer.name, latest, digest])
        append = RowAppend((SCHEMA_V.major, SCHEMA_V.minor), batches, key)
        stored = yield from commit_append(store, PreparedAppend(append, added.total(), embedded))
    return dict(added) if stored else dict.fromkeys(added, 0)


def _cancel_stored(store: TenantStore, staged: StagedRows) -> Steps[int]:
    """Returns the number of the latest append among the stored rows that were compared."""
    reader, viewer = (yield from RowReader.open(store.unrestricted())), store.viewer
    latest, graphs = 0, set[_Snapshot]()

    def cancel(table: TableName, held: list[ReadRow]) -> None:
        nonlocal latest
        known = [row for row in held if not viewer or _is_known_to(viewer, table, row)]
        # A viewer owns all that they load.
        staged.cancel(table, known, any_owner=bool(viewer))
        if table is TableName.IDENTITY_EDGES:
            graphs.update(_Snapshot.of(row.place.run, row.values, row.owner) for row in known)
        latest = max([latest, *(row.place.append for row in known)])

    for run, name, _ in (yield from reader.counts()):
        if ((table := get_table(name)).name, run) in staged.counts:
            yield from reader.scan(select_rows(table, run=run), partial(cancel, table.name))
    yield from call(_refuse_mixed_graphs, staged, graphs, viewer)
    return latest


def _refuse_mixed_graphs(staged: StagedRows, held: Set[_Snapshot], viewer: Viewer | None) -> None:
    """A saved graph never gains edges, either from an export or from another graph in it."""
    table, exported_owners = TableName.IDENTITY_EDGES, dict[_Snapshot, str | None]()
    for run in (run for name, run in staged.counts if name is table):
        for values, origin in zip(staged.rows(table, run), staged.origins(table, run), strict=True):
            new = _Snapshot.of(run, values, viewer.name if viewer else origin.owner)
            if new in held:
                raise InputError(
                    f"run {brief(run)} already has another graph of {brief(new.observer)} at tick "
                    f"{new.tick}, so nothing was stored: use another tenant, or delete that run"
                )
            if exported_owners.setdefault(new, origin.owner) != origin.owner:
                raise InputError(
                    f"run {brief(run)} has two owners' graphs of {brief(new.observer)} at tick "
                    f"{new.tick}, which a viewer would own as one, so nothing was stored: load it "
                    "without a viewer"
                )


def _is_known_to(viewer: Viewer, table: TableName, row: ReadRow) -> bool:
    """A viewer can have written a message to a group that they cannot read."""
    if table not in AGENT_COLUMNS or row.owner == viewer.name:
        return True
    (access,) = accesses_of(table, [row.values], [row.owner])
    return viewer.sees(*access)


def _copy(batches: Iterable[RowBatch], spool: Spool[RowBatch]) -> None:
    for batch in batches:
        spool.append([batch])
