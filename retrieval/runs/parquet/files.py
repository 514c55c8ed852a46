"""Writes and reads the Parquet files of one table."""

import json
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import asdict
from itertools import groupby
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from executors.drivers.workers import stop_if_cancelled
from executors.forking import fork_safe_lock
from executors.trace import logger
from planner.checks import brief
from planner.errors import InputError
from retrieval.runs.parquet.columns import ORIGINAL, OWNER, RUN, FileColumns, row_reader
from retrieval.runs.parquet.folder import part_path
from retrieval.runs.reading import ReadRow
from retrieval.runs.staging import ExportedRow
from retrieval.tables import SCHEMA_V, SchemaVersion, TableDescriptor
from retrieval.tables.versions import require_compatible

VERSION_KEY = b"recallplan.schema_version"
ROW_GROUP = 128 * 1024
LARGEST_GROUP = 128 * 2**20  # bytes of Arrow data, at which a group of wide rows ends early

_READ_ROWS = 256
_READ_BUFFER = 2**16


class PartWriter:
    """Has one file open at a time, and starts another whenever the bucket changes."""

    def __init__(self, table_folder: Path, columns: FileColumns) -> None:
        self._folder, self._columns = table_folder, columns
        self._schema = columns.schema().with_metadata({VERSION_KEY: json.dumps(asdict(SCHEMA_V))})
        self._lock = fork_safe_lock()  # a cancelled task closes it while its worker may still run
        self._open = ExitStack()
        self._file: pq.ParquetWriter = None
        self._bucket: int | None = None
        self._parts = self.written = 0
        self._group: list[pa.RecordBatch] = []
        self._group_rows = self._group_bytes = 0

    def write(self, rows: Sequence[ReadRow]) -> None:
        with self._lock:
            for bucket, members in groupby(rows, lambda row: row.values["bucket"]):
                stop_if_cancelled()
                if bucket != self._bucket:
                    self.finish()
                    self._start(bucket)
                cells = list(map(self._columns.fitted, members))
                while cells:
                    room = ROW_GROUP - self._group_rows
                    self._add(pa.RecordBatch.from_pylist(cells[:room], self._schema))
                    del cells[:room]
            self.written += len(rows)

    def finish(self) -> None:
        with self._lock:
            self._write_group()
            self._open.close()

    def abandon(self) -> None:
        with self._lock, suppress(OSError):  # on a full disk, closing fails as writing did
            self._open.close()

    def _start(self, bucket: int) -> None:
        path = part_path(self._folder, bucket, self._parts)
        path.parent.mkdir(exist_ok=True)
        stream = self._open.enter_context(path.open("wb"))
        writer = pq.ParquetWriter(
            stream, self._schema, compression="zstd", write_page_checksum=True
        )
        self._file = self._open.enter_context(writer)
        self._bucket, self._parts = bucket, self._parts + 1

    def _add(self, batch: pa.RecordBatch) -> None:
        self._group.append(batch)
        self._group_rows += batch.num_rows
        self._group_bytes += batch.nbytes
        if self._group_rows == ROW_GROUP or self._group_bytes >= LARGEST_GROUP:
            self._write_group()

    def _write_group(self) -> None:
        if self._group:
            self._file.write_table(pa.Table.from_batches(self._group), ROW_GROUP)
        self._group, self._group_rows, self._group_bytes = [], 0, 0


def read_part(path: Path, table: TableDescriptor, assumed: SchemaVersion) -> Iterator[ExportedRow]:
    """`assumed` is the version of a file that has none, as after another tool has rewritten it."""
    with path.open("rb") as stream:
        try:
            file = pq.ParquetFile(stream, buffer_size=_READ_BUFFER, page_checksum_verification=True)
            names = _names_to_read(path, table, file.schema_arrow, _version(path, file) or assumed)
            number = 0
            for batch in file.iter_batches(_READ_ROWS, columns=names, use_threads=False):
                read = row_reader(batch.schema)
                for cells in batch.to_pylist():
                    place = f"{path}, row {(number := number + 1)}"
                    values = read(cells, place)
                    run, owner = values.pop(RUN, None), values.pop(OWNER, None)
                    yield ExportedRow(place, table.name, run, values, owner)
        except InputError:
            raise
        except (pa.ArrowException, OSError, ValueError, TypeError, OverflowError) as error:
            cause = " ".join(str(error).split())
            raise InputError(f"{path} is damaged, or is not Parquet: {cause}") from None


def _version(path: Path, file: pq.ParquetFile) -> SchemaVersion | None:
    if (text := (file.metadata.metadata or {}).get(VERSION_KEY)) is None:
        return None
    try:
        version = SchemaVersion(**json.loads(text))
    except (ValueError, TypeError, RecursionError):
        raise InputError(f"{path} is damaged: its schema version is {brief(text)}") from None
    require_compatible(version, str(path))
    return version


def _names_to_read(
    path: Path, table: TableDescriptor, schema: pa.Schema, version: SchemaVersion
) -> list[str]:
    known = {RUN, OWNER, ORIGINAL, *(column.name for column in table.columns)}
    # A tool that partitions by a column moves it from the files to the names of their folders.
    moved = {part.partition("=")[0] for part in path.parent.parts if "=" in part} & known
    fields = table.row_model.model_fields.items()
    needed = {RUN, *moved, *(name for name, field in fields if field.is_required())}
    if missing := sorted(needed - {*schema.names, *table.partitioning}):
        raise InputError(f"{path} lacks these columns of {table.name}: {', '.join(missing)}")
    if unknown := [name for name in schema.names if name not in known]:
        if version.minor <= SCHEMA_V.minor:
            raise InputError(f"{path} has the column {brief(unknown[0])}, and {table.name} has not")
        logger.warning("%s has version %s: its columns %s are left out", path, version, unknown)
    return [name for name in schema.names if name in known]
