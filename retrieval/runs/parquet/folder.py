"""An export's folder: its layout, its manifest, and how a new export takes an older one's place.

    _export.json                        the version, and how many rows each run has in each table
    messages/bucket=0/part-0.parquet

An export is written into a hidden folder, and its tables are then moved into place. The manifest
says "unfinished" during the moves, so that a mixture of two exports is never loaded.
"""

import json
import os
import re
import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

from planner.checks import refusal
from planner.errors import InputError
from retrieval.tables import SCHEMA_V, SchemaVersion, TableName

MANIFEST = "_export.json"  # tools skip a name that starts with "_" or "."

_STAGING_PREFIX = ".recallplan-tables-"
_LITTER = (".DS_Store", "Thumbs.db", "desktop.ini")  # that file managers leave
_OUR_FILE = re.compile(r"\w+/bucket=\d+/part-\d+\.parquet")

RunCounts = Mapping[str, Mapping[str, int]]  # by table, and then by run


class ExportManifest(NamedTuple):
    version: SchemaVersion
    rows: RunCounts
    finished: bool


def read_folder(given: object) -> Path:
    if not isinstance(given, str | os.PathLike) or not (name := os.fspath(given)) or "\0" in name:
        raise refusal("folder", "a path", given)
    # `Path.expanduser` would raise for a name like "~draft".
    return Path(os.path.expanduser(name))  # noqa: PTH111


@contextmanager
def naming_errors(verb: str, path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot {verb} {path}: {error.strerror or error}") from None


def part_path(table_folder: Path, bucket: int, number: int) -> Path:
    return table_folder / f"bucket={bucket}" / f"part-{number}.parquet"


def table_files(folder: Path, table: str) -> Iterator[Path]:
    """All the files in a table's place. Another tool may have gathered its rows in one."""
    for path in (folder / f"{table}.parquet", folder / table):
        if path.exists():
            yield from _files_at(path)


def _files_at(path: Path) -> Iterator[Path]:
    """With part-2 before part-10."""
    if not path.is_dir():
        yield path
        return
    for name in sorted(os.listdir(path), key=lambda name: (len(name), name)):  # noqa: PTH208
        yield from _files_at(path / name)


def read_manifest(folder: Path) -> ExportManifest | None:
    if not (path := folder / MANIFEST).exists():
        return None
    try:
        found = json.loads(path.read_bytes())
        rows = {
            table: {run: int(count) for run, count in runs.items()}
            for table, runs in found["rows"].items()
        }
        return ExportManifest(SchemaVersion(**found["version"]), rows, found["finished"])
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError):
        raise InputError(f"{path} is damaged, or is another program's") from None


class NewExport:
    """Tables are written under `staging`. Nothing else in the folder changes until `publish`."""

    def __init__(self, folder: Path, rows: RunCounts, *, overwrite: bool) -> None:
        self._folder, self._rows, self._overwrite = folder, rows, overwrite
        self.staging = folder / f"{_STAGING_PREFIX}{secrets.token_hex(8)}"

    def begin(self) -> None:
        if self._folder.exists() and not self._folder.is_dir():
            raise InputError(f"{self._folder} is a file: name a folder")
        self._check_replaceable()
        for abandoned in self._folder.glob(f"{_STAGING_PREFIX}*"):
            shutil.rmtree(abandoned)
        self.staging.mkdir(parents=True)
        for table in self._rows:
            (self.staging / table).mkdir(mode=0o700)  # since rows can be private

    def publish(self) -> None:
        self._check_replaceable()
        self._write_manifest(finished=False)
        for table in TableName:
            if (place := self._folder / table).exists():
                place.rename(self.staging / f"old-{table}")
            if table in self._rows:
                (self.staging / table).rename(place)
        self._write_manifest(finished=True)

    def clean_up(self) -> None:
        shutil.rmtree(self.staging, ignore_errors=True)

    def _check_replaceable(self) -> None:
        older = read_manifest(self._folder)
        for table in TableName:
            for path in table_files(self._folder, table):
                is_ours = older and _OUR_FILE.fullmatch(path.relative_to(self._folder).as_posix())
                if not is_ours and path.name not in _LITTER:
                    raise InputError(
                        f"{path} is in the way, and no export wrote it: move it, or name another "
                        "folder"
                    )
        for name, runs in older.rows.items() if older and not self._overwrite else ():
            for run, count in runs.items():
                if count > (new := self._rows.get(name, {}).get(run, 0)):
                    raise InputError(
                        f"the export in {self._folder} has {count:,} rows of the run {run!r} in "
                        f"{name}, and this one has {new:,}: name another folder, or overwrite it"
                    )

    def _write_manifest(self, *, finished: bool) -> None:
        manifest = {"version": asdict(SCHEMA_V), "rows": self._rows, "finished": finished}
        with (draft := self.staging / MANIFEST).open("w") as file:
            json.dump(manifest, file, indent=2)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self._folder / MANIFEST)
