"""Which records each file of a synced folder gave. It is kept in the tenant's state rows.

Each folder has a namespace for each viewer who syncs it, which no search reads, and each file a row
for every 500 records. This is part of the stored format.
"""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from xxhash import xxh3_64_hexdigest, xxh3_128_hexdigest

from executors.drivers.steps import Steps
from executors.errors import StoreError
from executors.stores.base import State, StateEdit, batched
from planner.visibility import Viewer
from retrieval.backend import TenantStore
from retrieval.files.access import Access

_NAMESPACE = "sync:"
_ACCESS = "access"  # the name of a row, which only a folder that is not public has
_RECORDS_PER_ROW = 500
_EDIT_CHARACTERS = 1_000_000  # on MongoDB, an edit passes through one document


class ListedRecord(NamedTuple):
    """A record that a file gives, or gave."""

    digest: str  # of its text, to find it when that text turns up elsewhere
    owned: bool  # a sync brought it in, so a sync may remove it
    gone: bool = False  # the file no longer gives it


@dataclass(frozen=True)
class FileEntry:
    version: str | None = None  # of the file and the options; None until all of it is stored
    format: str | None = None  # None for a file that is not read
    problem: str | None = None  # why not all of it could be read
    records: dict[str, ListedRecord] = field(default_factory=dict)

    @property
    def is_owned(self) -> bool:
        return all(listed.owned for listed in self.records.values())

    def live(self) -> Iterator[str]:
        return (id for id, listed in self.records.items() if not listed.gone)


class Manifest(NamedTuple):
    namespace: str
    folder: Path
    files: dict[str, FileEntry]  # by their paths within the folder
    rows: dict[str, State]

    @property
    def access(self) -> Access:
        """What the folder was last told to be synced as."""
        row = self.rows.get(_ACCESS)
        return Access(row.value["visibility"], tuple(row.value["audience"])) if row else Access()

    def is_of(self, viewer: Viewer | None) -> bool:
        return self.namespace == _namespace(self.folder, viewer)


def text_digest(text: str) -> str:
    return xxh3_64_hexdigest(text.encode())


def all_listed(files: Mapping[str, FileEntry]) -> Iterator[tuple[str, ListedRecord]]:
    return (item for entry in files.values() for item in entry.records.items())


def read_manifest(store: TenantStore, folder: Path) -> Steps[Manifest]:
    namespace = _namespace(folder, store.viewer)
    return _manifest(namespace, folder, (yield from store.state_rows(namespace)))


def other_manifests(store: TenantStore, own: Manifest) -> Steps[list[Manifest]]:
    others = []
    for namespace in (yield from store.backend.store.namespaces(store.tenant)):
        is_other = namespace.startswith(_NAMESPACE) and namespace != own.namespace
        if is_other and (rows := (yield from store.state_rows(namespace))):
            folder = Path(next(iter(rows.values())).value["folder"])
            others.append(_manifest(namespace, folder, rows))
    return others


def write_manifest(
    store: TenantStore, old: Manifest, changes: Mapping[str, FileEntry | None]
) -> Steps[Manifest]:
    """Replace these files' entries, or remove them. It fails if another sync has changed them.

    A large change takes several edits. A file's rows are written in order, and its records keep
    theirs, so a record can only move to an earlier row: an interruption loses none.
    """
    edits, size = list[StateEdit](), 0
    for file, entry in changes.items():
        for name, value in _rows(old, file, entry):
            stored = old.rows.get(name)
            if value != (stored and stored.value):
                edits.append(StateEdit(old.namespace, name, stored and stored.revision, value))
                size += len(repr(value)) + len(name)
            if size >= _EDIT_CHARACTERS:
                yield from _apply(store, edits)
                edits, size = [], 0
    if edits:
        yield from _apply(store, edits)
    return (yield from read_manifest(store, old.folder)) if changes else old


def write_access(store: TenantStore, old: Manifest, access: Access) -> Steps[None]:
    if access != old.access:
        value = {"folder": str(old.folder), **access._asdict()} if access.is_restricted else None
        row = old.rows.get(_ACCESS)
        yield from _apply(store, [StateEdit(old.namespace, _ACCESS, row and row.revision, value)])


def _namespace(folder: Path, viewer: Viewer | None) -> str:
    of_viewer = b"\0" + viewer.name.encode() if viewer else b""
    return _NAMESPACE + xxh3_128_hexdigest(os.fsencode(folder) + of_viewer)


def _apply(store: TenantStore, edits: list[StateEdit]) -> Steps[None]:
    if not (yield from store.edit_state(edits)):
        raise StoreError("another sync of this folder is changing the tenant: run this one again")


def _rows(old: Manifest, file: str, entry: FileEntry | None) -> Iterator[tuple[str, Any]]:
    """The name and value of each row of the file, and None for those that it no longer needs."""
    key, number = xxh3_128_hexdigest(os.fsencode(file)), 0
    if entry:
        place = {"folder": str(old.folder), "file": file}
        header = {"version": entry.version, "format": entry.format, "problem": entry.problem}
        records = ([id, *listed] for id, listed in entry.records.items())
        for part in list(batched(records, _RECORDS_PER_ROW)) or [[]]:
            yield f"{key}:{number:06}", place | ({} if number else header) | {"records": part}
            number += 1
    spare: list[str] = []
    while (name := f"{key}:{number + len(spare):06}") in old.rows:
        spare.append(name)
    yield from ((name, None) for name in reversed(spare))  # so that no gap is ever left


def _manifest(namespace: str, folder: Path, rows: dict[str, State]) -> Manifest:
    files: dict[str, FileEntry] = {}
    for name in sorted(rows.keys() - {_ACCESS}):
        row = rows[name].value
        header = FileEntry(row.get("version"), row.get("format"), row.get("problem"))
        entry = files.setdefault(row["file"], header)
        entry.records.update((id, ListedRecord(*listed)) for id, *listed in row["records"])
    return Manifest(namespace, folder, files, rows)
