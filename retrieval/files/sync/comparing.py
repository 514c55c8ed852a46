"""Compares the staged records with the stored ones, before anything is written."""

from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import replace
from typing import NamedTuple

from executors.drivers.steps import Steps
from executors.records import Record
from executors.stores.rows import Row
from planner.text.passages import PASSAGE_BYTES
from retrieval.backend import TenantStore
from retrieval.files.access import Access
from retrieval.files.staging import StagedRecord
from retrieval.files.stored_rows import stored_rows
from retrieval.files.sync.manifest import Manifest, all_listed, text_digest
from retrieval.files.sync.reading import StagedFiles
from retrieval.files.sync.report import SyncReport
from retrieval.files.sync.reuse import StoredTexts, has_vectors_for
from retrieval.writing.spool import Spool


class PendingWrites(NamedTuple):
    brought_in: set[str]  # the ids under which the store lacks the file's text
    moved_from: set[str]
    # To write first. Storing then finds their texts and titles unchanged, and keeps the vectors.
    reused: Spool[Row]
    edited: Spool[tuple[Record, Row]]  # long enough for some passages to be unchanged


def leave_out_conflicts(
    store: TenantStore, staged: StagedFiles, manifests: Iterable[Manifest], report: SyncReport
) -> Steps[None]:
    """A file may give the id of a record that no synced file gave. That record is not ours."""
    owned, known = set[str](), set[tuple[str, str]]()
    for id, listed in (each for manifest in manifests for each in all_listed(manifest.files)):
        known.add((id, listed.digest))
        owned.update([id] * listed.owned)
    for batch in staged.batches():
        wanted = {x.draft.record.id: x for x in batch if x.draft.record.id not in owned}
        for row, *_ in (yield from stored_rows(store, wanted)).values():
            is_from_file = (row.id, text_digest(row.uncorrected().text)) in known
            if not is_from_file and not _has_text(row, wanted[row.id]):
                staged.leave_out(row.id)
                what = "stored records that a file would replace, kept (--adopt replaces them)"
                report.notes.add(what, row.id)


def compare(
    files: ExitStack,
    store: TenantStore,
    staged: StagedFiles,
    texts: StoredTexts,
    report: SyncReport,
) -> Steps[PendingWrites]:
    """Also counts, in `report`, what is to be added, updated, moved and embedded."""
    found = PendingWrites(set(), set(), Spool(files), Spool(files))
    embeds = store.backend.vectoriser.model is not None
    for batch in staged.batches():
        whole = yield from stored_rows(store, (x.draft.record.id for x in batch))
        stored = {id: each.row for id, each in whole.items()}
        lacking = [new for new in batch if not _has_text(stored.get(new.draft.record.id), new)]
        found.brought_in.update(new.draft.record.id for new in lacking)
        reuses = yield from texts.reuse(store, [new for new in lacking if new.draft.vector is None])
        found.reused.append([each.row for each in reuses.values()])
        edited = []
        for new in batch:
            record = new.draft.record
            old, reuse = stored.get(record.id), reuses.get(record.id)
            if reuse and reuse.moved_from:
                found.moved_from.add(reuse.moved_from)
                report.moved += 1
            elif not old:
                report.added += 1
            elif _differs(old, new):
                report.updated += 1
            is_new = record.id in found.brought_in
            if old and old.corrections and is_new:
                report.notes.add(
                    "corrections that an edit of their file replaced", old.source or old.id
                )
            if embeds and new.draft.vector is None:
                row = reuse.row if reuse else old
                report.embedded += not (
                    row and (_is_kept(row, new) or has_vectors_for(row, record))
                )
                if old and is_new and not reuse and len(record.text.encode()) > PASSAGE_BYTES:
                    edited.append((record, old))
        found.edited.append(edited)
    return found


def _has_text(row: Row | None, new: StagedRecord) -> bool:
    return row is not None and new.draft.record.text in (row.text, row.uncorrected().text)


def _is_kept(row: Row, new: StagedRecord) -> bool:
    """Whether the row's corrected wording stays, and has its vectors."""
    original, record = row.uncorrected(), new.draft.record
    return bool(row.vectors) and (original.text, original.title) == (record.text, record.title)


def _differs(row: Row, new: StagedRecord) -> bool:
    old, record = row.uncorrected(), new.draft.record
    time = record.time if new.dated else old.time
    record = replace(record, time=time, expires=record.expires or old.expires, owner=old.owner)
    return Access.of(record) != Access.of(row) or Access.of(old).applied_to(record) != old
