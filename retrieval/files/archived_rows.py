"""The tables' rows in a tenant's export. It loads pydantic, so import it only if there are any."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import astuple
from functools import partial

from executors.drivers.steps import Steps, call
from executors.stores.rows import Row
from executors.stores.table_rows import RowCount
from planner.errors import InputError
from retrieval.backend import TenantStore
from retrieval.files.archive import ExportWriter, RowLine
from retrieval.files.batches import Progress
from retrieval.files.lines import located
from retrieval.runs.merging import merge_rows
from retrieval.runs.reading import ReadRow, RowReader
from retrieval.runs.selecting import select_rows
from retrieval.runs.staging import ExportedRow, StagedRows
from retrieval.tables import SCHEMA_V, SchemaVersion, get_table
from retrieval.tables.versions import require_compatible
from retrieval.writing.spool import Spool


def write_rows(
    store: TenantStore, writer: ExportWriter, progress: Progress
) -> Steps[list[RowCount]]:
    """Returns the counts of what it wrote."""
    reader = yield from RowReader.open(store)
    counts = yield from reader.counts()
    total, version = sum(each.rows for each in counts), astuple(SCHEMA_V)
    written: Counter[tuple[str, str]] = Counter()

    def write(table: str, rows: Sequence[ReadRow]) -> None:
        for place, values, owner, record in rows:
            writer.table_row(
                values, table=table, version=version, run=place.run, owner=owner, record=record
            )
            written[place.run, table] += 1
        progress("exporting rows", written.total(), total)

    for name in sorted({each.table for each in counts}):
        yield from reader.scan(select_rows(get_table(name)), partial(write, name))
    return [RowCount(*place, rows) for place, rows in sorted(written.items())]


class ArchivedRows:
    """An export's rows, checked and held in a temporary file until `files` is closed."""

    def __init__(self, files: ExitStack) -> None:
        self._files, self._staged = files, StagedRows(files)

    @property
    def count(self) -> int:
        return self._staged.counts.total()

    def add(self, lines: Iterable[RowLine]) -> None:
        self._staged.add(map(_exported_row, lines))

    def restore(self, store: TenantStore, missing: Spool[Row]) -> Steps[Spool[Row]]:
        """Add the rows that the tenant lacks, and return which `missing` records it still needs.

        A row that the tenant loaded from Parquet has a record already, under another id.
        """
        yield from merge_rows(store, self._staged)
        return (yield from call(self._needed, missing))

    def _needed(self, records: Spool[Row]) -> Spool[Row]:
        needed = Spool[Row](self._files)
        for batch in records.batches():
            needless = self._staged.needless_records(row.id for row in batch)
            needed.append([row for row in batch if row.id not in needless])
        return needed


def _exported_row(line: RowLine) -> ExportedRow:
    place, fields = line
    with located(place):
        try:
            version, run = SchemaVersion(*fields["version"]), fields["run"]
            table = get_table(fields["table"]).name
        except (KeyError, TypeError):
            raise InputError("the row lacks its table, run or version") from None
    require_compatible(version, f"{place}: the row")
    return ExportedRow(place, table, run, fields["row"], fields.get("owner"), fields.get("record"))
