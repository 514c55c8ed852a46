"""The methods of `memory.tables`."""

import os
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from typing import Any, cast

from executors.drivers.steps import Steps, call
from planner.checks import check_name
from planner.filters import Where
from retrieval.operations.parts import CallStyle, MemoryPart, operation
from retrieval.runs.appending import DEFAULT_RUN, commit_append, prepare_append
from retrieval.runs.deleting import delete_run
from retrieval.runs.merging import merge_rows
from retrieval.runs.parquet.exporting import export_tables
from retrieval.runs.parquet.loading import stage_folder
from retrieval.runs.reading import RowPage, RowReader
from retrieval.runs.replay import CALL_COLUMNS, call_digest
from retrieval.runs.selecting import select_rows
from retrieval.runs.snapshots import Snapshots, as_patch
from retrieval.tables import OracleCallRow, RepresentationPatch, TableName, get_table
from retrieval.tables.rows import TableRow


class Tables(MemoryPart[CallStyle]):
    """What agents saw, said, decided and asked of a model, as checked rows that belong to runs."""

    @operation
    def append(
        self,
        table: str,
        rows: Iterable[Mapping[str, Any] | TableRow],
        *,
        run: str = DEFAULT_RUN,
        id: str | None = None,
    ) -> Steps[int]:
        """Check every row, store all or none, and return how many were stored.

        An append with an `id` is safe to repeat: if the run's table has it, nothing is stored.
        """
        with ExitStack() as files:
            append = yield from prepare_append(files, self._store, get_table(table), rows, run, id)
            return (yield from commit_append(self._store, append))

    @operation
    def read(
        self,
        table: str,
        *,
        where: Where | None = None,
        ticks: int | range | None = None,
        run: str | None = None,
        record: str | None = None,
        limit: int | None = None,
        cursor: str | None = None,
    ) -> Steps[RowPage]:
        """The matching rows of a run, or of all runs: by run, by tick, and then as appended.

        `record` is the id of a search hit. For the next page, pass `next_cursor` as `cursor`.
        """
        selection = yield from call(select_rows, get_table(table), where, ticks, run, record)
        return (yield from (yield from RowReader.open(self._store)).page(selection, limit, cursor))

    @operation
    def find_call(
        self,
        *,
        engine: str,
        signature_id: str,
        persona_hash: str,
        representation_hash: str,
        context_hash: str,
        run: str | None = None,
    ) -> Steps[OracleCallRow | None]:
        """The first recorded call of a model with these five values, or None."""
        given = (engine, signature_id, persona_hash, representation_hash, context_hash)
        asked = {name: check_name(name, x) for name, x in zip(CALL_COLUMNS, given, strict=True)}
        calls = select_rows(get_table(TableName.ORACLE_CALLS), asked, run=run)
        selection = calls._replace(query=calls.query._replace(lookup=call_digest(asked)))
        found = yield from (yield from RowReader.open(self._store)).page(selection, 1, None)
        return cast(OracleCallRow, found[0]) if found else None

    @operation
    def save_graph(self, observer: str, tick: int, *, run: str = DEFAULT_RUN) -> Steps[int]:
        """Write all of `memory.graph` to `identity_edges`, and return how many edges it has.

        A tick holds one graph of an observer. Saving the same one again changes nothing.
        """
        return Snapshots.of(self._store, observer, run).save(tick)

    @operation
    def graph_at(
        self, observer: str, tick: int | None = None, *, run: str = DEFAULT_RUN
    ) -> Steps[RepresentationPatch]:
        """The last graph saved at or before a tick, as a patch that builds it in an empty graph."""
        weights = yield from Snapshots.of(self._store, observer, run).as_of(tick)
        return (yield from call(as_patch, weights))

    @operation
    def restore_graph(
        self, observer: str, tick: int | None = None, *, run: str = DEFAULT_RUN
    ) -> Steps[int]:
        """Make `memory.graph` the last one saved at or before a tick, and return its new tick.

        Edges that the saved graph lacks are removed, unless they were extracted from records.
        """
        return Snapshots.of(self._store, observer, run).restore(tick)

    @operation
    def runs(self) -> Steps[dict[str, dict[str, int]]]:
        """How many rows each run has in each table, in the order of their names."""
        runs: dict[str, dict[str, int]] = {}
        for run, table, rows in (yield from self._store.table_counts()):
            runs.setdefault(run, {})[table] = rows
        return runs

    @operation
    def delete_run(self, run: str) -> Steps[int]:
        """Erase a run's rows and their records, and return how many rows there were."""
        return delete_run(self._store, check_name("run", run))

    @operation
    def export(
        self,
        folder: str | os.PathLike[str],
        *,
        run: str | None = None,
        tables: Iterable[str] | None = None,
        overwrite: bool = False,
    ) -> Steps[dict[str, int]]:
        """Write the rows as Parquet, and return how many each table has.

        An older export in the folder is replaced. If it has more rows of a run, pass `overwrite`.
        """
        return export_tables(self._store, folder, run, tables, overwrite)

    @operation
    def load(self, folder: str | os.PathLike[str]) -> Steps[dict[str, int]]:
        """Add all the exported rows that the tenant lacks, or none. Returns how many, by table."""
        with ExitStack() as files:
            staged = yield from call(stage_folder, files, folder)
            return (yield from merge_rows(self._store, staged))
