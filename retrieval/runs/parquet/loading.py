"""Reads and checks all of an export's files, with no store open."""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from executors.forking import delaying_forks
from planner.errors import InputError
from retrieval.runs.parquet import require_pyarrow
from retrieval.runs.parquet.folder import (
    MANIFEST,
    ExportManifest,
    naming_errors,
    read_folder,
    read_manifest,
    table_files,
)
from retrieval.runs.staging import StagedRows
from retrieval.tables import SCHEMA_V, TableName, list_tables
from retrieval.tables.versions import require_compatible


def stage_folder(files: ExitStack, given: object) -> StagedRows:
    folder = read_folder(given)
    require_pyarrow()
    with delaying_forks():
        from retrieval.runs.parquet.files import read_part

    staged = StagedRows(files)
    with naming_errors("read", folder):
        manifest = _usable_manifest(folder)
        for table in list_tables():
            for path in _parquet_files(folder, table.name):
                staged.add(read_part(path, table, manifest.version if manifest else SCHEMA_V))
    if manifest:
        _check_whole(folder, manifest, staged)
    if not staged.counts:
        hint = "the folder above it" if folder.name in list(TableName) else "an export's folder"
        raise InputError(
            f"{folder} has no rows in files like holdings/bucket=0/part-0.parquet: name {hint}"
        )
    return staged


def _usable_manifest(folder: Path) -> ExportManifest | None:
    if not folder.is_dir():
        raise InputError(
            f"{folder} is not a folder" if folder.exists() else f"there is no {folder}"
        )
    if manifest := read_manifest(folder):
        require_compatible(manifest.version, str(folder))
        if not manifest.finished:
            raise InputError(f"the export into {folder} was interrupted: export again")
    return manifest


def _parquet_files(folder: Path, table: TableName) -> Iterator[Path]:
    for path in table_files(folder, table):
        is_hidden = any(part.startswith((".", "_")) for part in path.relative_to(folder).parts)
        if path.suffix == ".parquet" and not is_hidden:
            yield path


def _check_whole(folder: Path, manifest: ExportManifest, staged: StagedRows) -> None:
    found: Counter[str] = Counter()
    for (table, _), count in staged.counts.items():
        found[table] += count
    for name in sorted({*found, *manifest.rows}):
        if found[name] != (written := sum(manifest.rows.get(name, {}).values())):
            raise InputError(
                f"{folder} has {found[name]:,} rows of {name}, but {written:,} were exported: if "
                f"files were changed on purpose, delete {MANIFEST}"
            )
