"""One sync of a folder, from its listing to the removal of what it no longer has.

The manifest says which records each file gave, and whether a sync brought them in. New ids go into
it before their records are written, and old ones leave it after theirs are removed. A file's
version goes in last. So a sync that is killed leaves no record unaccounted for, and the next one
reads again every file that was not finished.
"""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from xxhash import xxh3_64_hexdigest

from executors.drivers.steps import Steps
from executors.stores.base import batched
from planner.errors import InputError
from retrieval.backend import TenantStore
from retrieval.backend.tenant_store import BATCH
from retrieval.files import formats
from retrieval.files.access import Access
from retrieval.files.batches import Progress
from retrieval.files.columns import ColumnMapping
from retrieval.files.dates import DateOrder
from retrieval.files.finding import LINKED_FOLDERS
from retrieval.files.notes import Notes
from retrieval.files.settling import settle
from retrieval.files.storing import store_records
from retrieval.files.sync.comparing import PendingWrites, compare, leave_out_conflicts
from retrieval.files.sync.entries import (
    Entries,
    after_reading,
    finished,
    unfinished,
    with_owners,
    without_missing_files,
)
from retrieval.files.sync.imported import imported_entries
from retrieval.files.sync.listing import list_folder, stamp_of
from retrieval.files.sync.manifest import (
    FileEntry,
    Manifest,
    other_manifests,
    read_manifest,
    write_access,
    write_manifest,
)
from retrieval.files.sync.reading import FileRead, StagedFiles, read_changed
from retrieval.files.sync.removing import plan_removal, remove_ids
from retrieval.files.sync.report import SyncReport
from retrieval.files.sync.reuse import StoredTexts, with_unchanged_passages
from retrieval.writing.writes import put


class SyncOptions(NamedTuple):
    dry_run: bool = False
    allow_empty: bool = False
    adopt: bool = False
    date_order: DateOrder | None = None
    encoding: str | None = None
    access: Access | None = None  # by default, as at the last sync


def sync_folder(
    store: TenantStore, folder: Path, options: SyncOptions, progress: Progress, *, verify: bool
) -> Steps[SyncReport]:
    """`folder` is resolved. `verify` also restores deleted records, and retries bad files."""
    with ExitStack() as files:
        # An expired record still has its id, and a sync must not bring it back.
        sync = _Sync(files, store.with_expired(), folder, options, progress)
        return (yield from sync.run(verify))


class _Sync:
    def __init__(
        self,
        files: ExitStack,
        store: TenantStore,
        folder: Path,
        options: SyncOptions,
        progress: Progress,
    ) -> None:
        self._files, self._store, self._folder = files, store, folder
        self._options, self._progress = options, progress
        self._report = SyncReport(options.dry_run)
        self._listing, self._stamp_of = list_folder(folder), cache(stamp_of)
        notes, backend = self._report.notes, store.backend
        columns = ColumnMapping({}, None, notes)
        self._staged = StagedFiles(
            files, columns, notes, options.date_order, backend.now(), backend.tz, skip_bad=True
        )

    def run(self, verify: bool) -> Steps[SyncReport]:
        store, options, report = self._store, self._options, self._report
        manifest = yield from read_manifest(store, self._folder)
        others = yield from other_manifests(store, manifest)
        self._check_not_restricted_before(manifest, others)
        staged = self._staged
        staged.access = options.access or manifest.access
        staged.access.check_seen_by(store.viewer)
        staged.overrides_access = options.access is not None
        reads = yield from self._read(manifest, verify)
        imported = imported_entries(
            store, manifest, reads, with_missing=options.adopt, restricted=staged.is_restricted
        )
        before = manifest.files | (yield from imported)
        entries = self._entries(before, reads)
        current = {id: x.records[id].digest for x in entries.values() for id in x.live()}
        self._check_not_empty(manifest, entries)

        known = manifest._replace(files=before)
        if not options.adopt:
            yield from leave_out_conflicts(store, staged, [known, *others], report)
        texts = StoredTexts(known, others, current)
        found = yield from compare(self._files, store, staged, texts, report)
        entries = with_owners(entries, others, found.brought_in, adopt=options.adopt)
        removal = yield from plan_removal(store, self._folder, entries, others, report)
        report.removed = len(set(removal.doomed) - found.moved_from)
        report.unchanged = len(current) - report.added - report.updated - report.moved
        self._describe_files(manifest, entries, others)
        if options.dry_run:
            return report

        yield from write_access(store, manifest, staged.access)
        touched = [file for file, entry in entries.items() if entry != manifest.files.get(file)]
        claims = {x: unfinished(before.get(x, FileEntry()), entries[x]) for x in touched}
        manifest = yield from write_manifest(store, manifest, claims)
        yield from self._write(found)
        yield from remove_ids(store, removal.doomed)
        final = {
            file: finished(entry, removal.imported, is_listed=file in self._listing.files)
            for file, entry in entries.items()
        }
        changes = {file: entry for file, entry in final.items() if entry != manifest.files[file]}
        yield from write_manifest(store, manifest, changes)
        return report

    def _check_not_restricted_before(self, manifest: Manifest, others: list[Manifest]) -> None:
        """A first sync must not publish notes whose folder has moved, or that a viewer syncs."""
        viewer = self._store.viewer
        for other in () if self._options.access or manifest.rows else others:
            # A viewer must not learn what others have synced.
            if other.access.is_restricted and (viewer is None or other.is_of(viewer)):
                visibility = other.access.visibility
                if other.folder == self._folder:
                    cause = f"a viewer has synced {self._folder} as {visibility}"
                elif stamp_of(other.folder) is None:
                    cause = f"{other.folder} was synced as {visibility}, and may have moved here"
                else:
                    continue
                raise InputError(f"{cause}: say who is to see its notes, with --visibility")

    def _version(self, file: str, format: str | None) -> str:
        """It includes the files that a reader may consult, such as Slack's list of users."""
        patterns = found.companions if (found := formats.named(format)) else ()
        beside = (self._stamp_of((self._folder / file).parent / each) for each in patterns)
        settings = self._options.date_order, self._options.encoding, self._store.backend.tz
        access = self._staged.access if self._staged.access.is_restricted else ()
        stamps = (self._listing.files[file], *filter(None, beside))
        return xxh3_64_hexdigest(" ".join(map(str, (*chain(*stamps), *settings, *access))).encode())

    def _is_unchanged(self, file: str, entry: FileEntry | None) -> bool:
        return entry is not None and entry.version == self._version(file, entry.format)

    def _read(self, manifest: Manifest, verify: bool) -> Steps[dict[str, FileRead]]:
        again = (yield from self._incomplete(manifest)) if verify else set()
        if self._options.adopt:  # which may replace records that an earlier sync left alone
            again |= {file for file, x in manifest.files.items() if not x.is_owned}
        if self._options.access and verify:  # which may change what an earlier sync kept
            again |= manifest.files.keys()
        for link in self._listing.linked_folders if verify else ():
            self._report.notes.add(LINKED_FOLDERS, link)
        changed = {
            file: stamp
            for file, stamp in self._listing.files.items()
            if file in again or not self._is_unchanged(file, manifest.files.get(file))
        }
        encoding = self._options.encoding
        reads = read_changed(self._staged, manifest, changed, encoding, self._progress)
        yield from settle(self._store, self._staged)
        return reads

    def _incomplete(self, manifest: Manifest) -> Steps[set[str]]:
        """The files that had a problem, or of which a record or its vectors are missing."""
        listed = {x: entry for x, entry in manifest.files.items() if x in self._listing.files}
        again = {file for file, entry in listed.items() if entry.problem}
        embeds = self._store.backend.vectoriser.model is not None
        fresh = ((file, x) for file, x in listed.items() if self._is_unchanged(file, x))
        for batch in batched(((id, file) for file, x in fresh for id in x.live()), BATCH):
            rows = yield from self._store.with_ids({id for id, _ in batch})
            has_vectors = {row.id: bool(row.vectors) for row in rows}
            for id, file in batch:
                if id not in has_vectors:
                    self._report.notes.add("deleted records that their files bring back", file)
                if id not in has_vectors or (embeds and not has_vectors[id]):
                    again.add(file)
        return again

    def _entries(self, before: Entries, reads: Mapping[str, FileRead]) -> Entries:
        entries = before | {
            file: after_reading(
                before[file], reads[file], digests, self._version(file, reads[file].format)
            )
            for file, digests in self._staged.digests(reads).items()
        }
        listing = self._listing
        # A file that seems to be gone may have been in the middle of being saved.
        if before.keys() - listing.files.keys():
            listing = listing._replace(files=list_folder(self._folder).files | listing.files)
        return without_missing_files(entries, listing, even_hidden=self._options.allow_empty)

    def _check_not_empty(self, manifest: Manifest, entries: Entries) -> None:
        if any(any(entries[file].live()) for file in self._listing.files):
            return
        if not any(any(entry.live()) for entry in manifest.files.values()):
            self._report.notes.add("folders with no notes or chats", str(self._folder))
        elif not self._options.allow_empty:
            cause = self._listing.unreadable.get(".")
            state = f"cannot be read ({cause})" if cause else "has no notes or chats"
            advice = "if it is not just unmounted, pass --allow-empty"
            raise InputError(f"{self._folder} {state}, so nothing was removed: {advice}")

    def _describe_files(self, manifest: Manifest, entries: Entries, others: list[Manifest]) -> None:
        report = self._report
        for file, entry in sorted(entries.items()):
            old, new = (_texts(each) for each in (manifest.files.get(file, FileEntry()), entry))
            if old != new:
                report.files[file] = "changed" if old and new else "new" if new else "gone"
            if entry.problem:
                report.unread.append(entry.problem)
        for place, cause in sorted(self._listing.unreadable.items()):
            if not self._options.allow_empty:
                report.unread.append(f"cannot read {self._folder / place}: {cause}")
        for other in others if entries and not manifest.files else ():  # it may have moved here
            if other.is_of(self._store.viewer) and stamp_of(other.folder) is None:
                what = "missing folders whose records stay until a sync with --allow-empty"
                report.notes.add(what, str(other.folder))

    def _write(self, found: PendingWrites) -> Steps[None]:
        store, staged = self._store, self._staged
        if found.reused:  # all at once, since one may replace the row that another came from
            yield from put(store, found.reused)
        for record, old in found.edited:
            if row := (yield from with_unchanged_passages(store, record, old)):
                yield from put(store, [row])
        if staged:
            staged.context = staged.context._replace(notes=Notes())  # the summary covers these
            yield from store_records(replace(store, now=None), staged, self._progress)


def _texts(entry: FileEntry) -> dict[str, str]:
    return {id: entry.records[id].digest for id in entry.live()}
