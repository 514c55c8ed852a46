"""Exports the rows that had been appended when it began, whatever is appended meanwhile."""

from collections.abc import Iterable
from pathlib import Path

from executors.drivers.steps import Steps, call, closing
from executors.errors import StoreError
from executors.forking import delaying_forks
from planner.checks import check_flag, check_name, refusal
from planner.errors import InputError
from retrieval.backend import TenantStore
from retrieval.runs.parquet import require_pyarrow
from retrieval.runs.parquet.folder import NewExport, naming_errors, read_folder
from retrieval.runs.reading import RowReader
from retrieval.runs.selecting import RowSelection, select_rows
from retrieval.tables import TableName, get_table


def export_tables(
    store: TenantStore, folder: object, run: str | None, tables: object, overwrite: bool
) -> Steps[dict[str, int]]:
    path, names = read_folder(folder), _table_names(tables)
    run = None if run is None else check_name("run", run)
    yield from call(require_pyarrow)
    reader = yield from RowReader.open(store)
    counts: dict[str, dict[str, int]] = {}
    for each in (yield from reader.counts()):
        if each.table in names and run in (None, each.run):
            counts.setdefault(each.table, {})[each.run] = each.rows
    if not counts:
        of_run = "" if run is None else f" of the run {run!r}"
        in_tables = "" if tables is None else f" in {', '.join(names)}"
        raise InputError(f"the tenant {store.tenant!r} has no rows{of_run}{in_tables} to export")
    totals = {name: sum(counts[name].values()) for name in names if name in counts}
    export = NewExport(path, counts, overwrite=check_flag("overwrite", overwrite))

    def write() -> Steps[None]:
        yield from call(export.begin)
        for name, total in totals.items():
            selection = select_rows(get_table(name), run=run)
            if (yield from _write_table(reader, selection, export.staging / name)) != total:
                raise StoreError(f"rows of {name} were deleted during the export: export again")
        yield from call(export.publish)

    with naming_errors("write", path):
        yield from closing(write(), call(export.clean_up))
    return totals


def _table_names(tables: object) -> list[str]:
    if tables is None:
        return [name.value for name in TableName]
    given = [tables] if isinstance(tables, str) else tables
    if not isinstance(given, Iterable) or not (names := [get_table(x).name.value for x in given]):
        raise refusal("tables", "a list of at least one table", tables)
    return names


def _write_table(reader: RowReader, selection: RowSelection, folder: Path) -> Steps[int]:
    """A table with structs is read twice, since their types must suit all its rows."""
    with delaying_forks():
        from retrieval.runs.parquet.columns import FileColumns
        from retrieval.runs.parquet.files import PartWriter

    columns = FileColumns(selection.table)
    if columns.depend_on_rows:
        yield from reader.scan(selection, columns.widen)
    writer = PartWriter(folder, columns)

    def write() -> Steps[None]:
        yield from reader.scan(selection, writer.write)
        yield from call(writer.finish)

    yield from closing(write(), call(writer.abandon))
    return writer.written
