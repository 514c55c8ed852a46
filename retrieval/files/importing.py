"""An import from start to end: every file is staged with no store open, and then stored."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from datetime import datetime, tzinfo
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from executors.drivers.steps import Steps
from executors.records import Record
from executors.stores.rows import Row
from planner.errors import InputError
from retrieval.backend import TenantStore
from retrieval.files.access import Access
from retrieval.files.archive import is_export
from retrieval.files.batches import Progress, no_progress
from retrieval.files.columns import ColumnMapping, OtherColumns
from retrieval.files.dates import DateOrder
from retrieval.files.decoding import check_encoding
from retrieval.files.finding import find_sources
from retrieval.files.formats import by_suffix
from retrieval.files.notes import Notes
from retrieval.files.readers.base import FileFormat, Source
from retrieval.files.report import ImportReport
from retrieval.files.restoring import StagedExport, restore
from retrieval.files.settling import settle
from retrieval.files.staging import StagedRecords
from retrieval.files.storing import store_records

_SAMPLE = 5  # records
_SMALL_FILE = 1_000_000  # bytes
_EXPORT = "recallplan-export"


class ImportOptions(NamedTuple):
    mapping: Mapping[str, str]
    other_columns: OtherColumns | None
    date_order: DateOrder | None
    format: str | None
    encoding: str | None
    tz: tzinfo
    skip_bad: bool
    access: Access | None


class StagedImport:
    """Making one reads and checks all the files. It can be used until `files` is closed."""

    def __init__(
        self,
        files: ExitStack,
        paths: Sequence[Path],
        options: ImportOptions,
        now: datetime,
        progress: Progress,
    ) -> None:
        check_encoding(options.encoding)
        notes = Notes()
        columns = ColumnMapping(options.mapping, options.other_columns, notes)
        self.records = StagedRecords(
            files, columns, notes, options.date_order, now, options.tz, skip_bad=options.skip_bad
        )
        if options.access:
            self.records.access, self.records.overrides_access = options.access, True
        self.export: StagedExport | None = None
        self.is_as_named = True  # whether each file's suffix already tells its format
        self._formats: Counter[str] = Counter()
        self._files_read, self._progress = 0, progress
        context = self.records.context
        found = find_sources(paths, options.format, options.encoding, context, progress)
        with closing(found):  # which removes an unpacked zip
            for source, format in found:
                is_restored = False
                with context.item():
                    is_restored = format.name == "jsonl" and is_export(source)
                    if not is_restored and not self.export:
                        self._read(source, format)
                if self.export or is_restored:
                    is_alone = len(paths) == 1 and not self._files_read
                    if not is_alone or columns.customised or options.date_order or options.access:
                        name = self.export.name if self.export else source.name
                        raise InputError(f"{name} is an export: import it alone, and as it is")
                    self.export, self._files_read = StagedExport(files, source, progress), 1
                    self._formats[_EXPORT] = len(self.export.rows)
        if not self.export and not self.records:
            empty = f"{', '.join(map(str, paths))} holds no records"
            raise InputError("; ".join([empty, *notes, *_summary(context.skipped or ())]))
        if columns.unmet:
            raise InputError(f"--map names the column {min(columns.unmet)!r}, which no row has")

    def preview(self) -> ImportReport:
        records = map(Row.record, self.export.rows) if self.export else self.records.records()
        return self._report(None, tuple(islice(records, _SAMPLE)))

    def store(self, store: TenantStore) -> Steps[ImportReport]:
        if self.export:
            written = yield from restore(store, self.export, self._progress)
        else:
            yield from settle(store, self.records)
            written = yield from store_records(store, self.records, self._progress)
        return self._report(written, ())

    def _read(self, source: Source, format: FileFormat) -> None:
        # Among many small files, the folder's progress says more than each one's.
        is_minor = self._files_read and 0 < source.size < _SMALL_FILE
        progress = no_progress if is_minor else self._progress
        self._formats[format.name] += self.records.read(source, format, progress)
        self._files_read += 1
        self.is_as_named &= format is by_suffix(source) and not source.archive

    def _report(self, written: int | None, sample: tuple[Record, ...]) -> ImportReport:
        found = len(self.export.rows if self.export else self.records)
        return ImportReport(
            found=found,
            imported=0 if written is None else found,
            written=written or 0,
            rows=self.export.table_rows.count if self.export and self.export.table_rows else 0,
            files=self._files_read,
            formats=dict(self._formats),
            sample=sample,
            skipped=tuple(self.records.context.skipped or ()),
            notes=tuple(self.records.notes()),
        )


def _summary(skipped: Sequence[str]) -> Notes:
    notes = Notes()
    for each in skipped:
        notes.add("bad items, skipped", each)
    return notes
