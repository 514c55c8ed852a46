"""Removes the records that a folder no longer has, if a sync brought them in."""

from collections.abc import Iterable, Mapping, Set
from pathlib import Path
from typing import NamedTuple

from executors.drivers.steps import Steps
from executors.stores.base import batched
from planner.filters import having
from retrieval.backend import TenantStore
from retrieval.backend.tenant_store import BATCH
from retrieval.files.copies import copy_id
from retrieval.files.sync.listing import stamp_of
from retrieval.files.sync.manifest import FileEntry, Manifest, all_listed
from retrieval.files.sync.report import SyncReport
from retrieval.writing.writes import remove


class Removal(NamedTuple):
    doomed: list[str]
    imported: set[str]  # they stay, and stay listed, so that `--adopt` can still remove them


def plan_removal(
    store: TenantStore,
    folder: Path,
    entries: Mapping[str, FileEntry],
    others: Iterable[Manifest],
    report: SyncReport,
) -> Steps[Removal]:
    live = {id for entry in entries.values() for id in entry.live()}
    gone = {id: file for file, x in entries.items() for id in x.records if id not in live}
    # A record that the viewer now has a copy of is another's, and its file still gives it.
    gone = {id: file for id, file in gone.items() if copy_id(id, store.viewer) not in live}
    owned = {id for id, listed in all_listed(entries) if listed.owned}
    removal = Removal([], set())
    shared = _held_elsewhere(folder, gone, others)
    for ids in batched((id for id in gone if id not in shared), BATCH):
        for row in (yield from store.with_ids(ids)):
            if row.id in owned:
                removal.doomed.append(row.id)
            else:
                removal.imported.add(row.id)
                what = "imported records that the folder lacks, kept (--adopt removes them)"
                report.notes.add(what, row.source or row.id)
    return removal


def remove_ids(store: TenantStore, ids: Iterable[str]) -> Steps[None]:
    for batch in batched(ids, BATCH):
        yield from remove(store, having("id", "$in", *batch))


def _held_elsewhere(folder: Path, gone: Mapping[str, str], others: Iterable[Manifest]) -> Set[str]:
    """The ids that a file of another synced folder gives, such as a copy of a transcript.

    Nested folders list the very same files, so for those the disk decides.
    """
    held = set()
    for other in others if gone else ():
        for file, entry in other.files.items():
            path = other.folder / file
            ids = [id for id in entry.live() if id in gone and folder / gone[id] != path]
            if ids and (stamp_of(path) or not path.is_relative_to(folder)):
                held.update(ids)
    return held
