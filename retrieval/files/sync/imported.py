"""Finds the sections that `import` stored from a folder's notes, before a sync knew those files."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path

from executors.drivers.steps import Steps
from executors.stores.rows import Row
from retrieval.backend import TenantStore
from retrieval.files.copies import may_continue
from retrieval.files.readers.base import Source
from retrieval.files.readers.markdown import SECTIONS, section_prefix
from retrieval.files.sync.entries import Entries
from retrieval.files.sync.manifest import FileEntry, ListedRecord, Manifest, text_digest
from retrieval.files.sync.reading import FileRead


def imported_entries(
    store: TenantStore,
    manifest: Manifest,
    reads: Mapping[str, FileRead],
    *,
    with_missing: bool,
    restricted: bool,
) -> Steps[Entries]:
    """Entries for the files that are new to the sync, with any sections that are stored.

    A first sync, or one `with_missing`, also looks for those of files that are gone.
    """

    def own(rows: list[Row]) -> Iterator[Row]:
        return (row for row in rows if may_continue(row, store.viewer, restricted=restricted))

    entries = {file: FileEntry() for file in reads.keys() - manifest.files.keys()}
    for file, entry in entries.items():
        for prefix in reads[file].prefixes:
            entry.records.update(map(_listed, own((yield from store.with_prefix(prefix)))))
    known = {id for each in (*entries.values(), *manifest.files.values()) for id in each.records}

    def take(rows: list[Row]) -> None:
        for row in (row for row in own(rows) if row.id not in known):
            file = _file_within(manifest.folder, row)
            if file and file not in manifest.files:
                entries.setdefault(file, FileEntry()).records.update([_listed(row)])

    if with_missing or not manifest.files:
        yield from store.scan_prefix(take, SECTIONS)
    return entries


def _listed(row: Row) -> tuple[str, ListedRecord]:
    return row.id, ListedRecord(text_digest(row.uncorrected().text), owned=False)


def _file_within(folder: Path, row: Row) -> str | None:
    """A section's path starts wherever the import ran, but its id has a hash of the full path."""
    parts = Path(str(json.loads(row.metadata).get("file"))).parts
    for tail in (Path(*parts[start:]) for start in range(len(parts))):
        is_inside = not tail.is_absolute() and ".." not in tail.parts
        if is_inside and row.id.startswith(section_prefix(Source(folder / tail))):
            return tail.as_posix()
    return None
