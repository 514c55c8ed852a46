"""The second step of an import: embeds and writes the staged records that differ from the store's.

Each batch is written as soon as it is embedded. So the store itself records how far an interrupted
import got, and the next run finds those records unchanged.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from executors.drivers.steps import Steps, call
from executors.stores import base
from executors.stores.corrections import changed_fields
from executors.stores.rows import Row
from executors.vectors import Vectors
from planner.checks import brief
from planner.filters import having
from planner.visibility import Viewer
from retrieval.backend import Backend, TenantStore
from retrieval.files.batches import Progress, batched
from retrieval.files.copies import may_continue
from retrieval.files.notes import Notes
from retrieval.files.staging import StagedRecord, StagedRecords
from retrieval.files.stored_rows import OverwrittenRow, stored_rows
from retrieval.writing.access import with_access_of
from retrieval.writing.drafts import Draft, stamp
from retrieval.writing.replacements import bridge_expiring, check_replacements
from retrieval.writing.writes import put, remove, rows_for

_EMBEDDED_AT_ONCE = 250  # records; the most that an interruption can lose
# With no model, commits would take most of the time, so several batches share one.
_UNEMBEDDED_ROWS = 10_000
_UNEMBEDDED_BYTES = 4_000_000


class _Change(NamedTuple):
    draft: Draft
    vectors: Vectors | None = None  # the stored ones, if they still fit
    corrections: str | None = None


def store_records(live: TenantStore, staged: StagedRecords, progress: Progress) -> Steps[int]:
    """Write what is new or changed, and then delete the sections that documents no longer have.

    The records must be settled. Returns how many were written.
    """
    backend = live.backend
    yield from backend.ready()
    # An expired record still has its id, and importing it again must not bring it back.
    store, notes = live.with_expired(), staged.context.notes
    yield from check_replacements(live, staged.replacements, staged.ids())
    if staged.dimensions:
        yield from backend.vectoriser.check(staged.dimensions, claim=True)
    if not (written := (yield from _write_changes(store, staged, progress))):
        yield from store.confirm()
    yield from bridge_expiring(live, staged.replacements)
    for prefix in staged.context.replaced_prefixes:
        rows = yield from store.with_prefix(prefix)
        gone = yield from call(_lost_sections, staged, rows, store.viewer)
        for row in gone:
            notes.add("stored sections that their file lacks, deleted", row.source or row.id)
        for ids in batched((row.id for row in gone), len):
            yield from remove(store, having("id", "$in", *ids))
    return written


def _lost_sections(staged: StagedRecords, rows: Sequence[Row], viewer: Viewer | None) -> list[Row]:
    own = (row for row in rows if may_continue(row, viewer, restricted=staged.is_restricted))
    return [row for row in own if row.id not in staged]


def _write_changes(store: TenantStore, staged: StagedRecords, progress: Progress) -> Steps[int]:
    backend = store.backend
    embeds = backend.vectoriser.model is not None
    batches = staged.batches()
    if embeds:
        batches = (part for batch in batches for part in base.batched(batch, _EMBEDDED_AT_ONCE))
    pending: list[Row] = []
    done = written = size = 0
    needs_hooks = False
    while batch := (yield from call(lambda: next(batches, None))):
        stored = yield from stored_rows(store, (x.draft.record.id for x in batch))
        changes = yield from call(
            _changes, batch, stored, embeds, backend.now(), staged.context.notes
        )
        rows = yield from _rows(backend, changes)
        pending += rows
        size += sum(len(row.text) + len(row.metadata) + len(row.vectors) for row in rows)
        needs_hooks |= any(x.id in stored or any(k.owns(x.id) for k in backend.kinds) for x in rows)
        done += len(batch)
        is_full = len(pending) >= _UNEMBEDDED_ROWS or size >= _UNEMBEDDED_BYTES
        if pending and (embeds or is_full or done == len(staged)):
            yield from put(replace(store, now=None), pending, replaces=needs_hooks)
            written, pending, size, needs_hooks = written + len(pending), [], 0, False
        progress("embedding" if embeds else "writing", done, len(staged))
    return written


def _rows(backend: Backend, changes: Sequence[_Change]) -> Steps[list[Row]]:
    if kept := [x.vectors for x in changes if x.vectors is not None]:
        # So that `put` notices if the store's model changes from here on.
        yield from backend.vectoriser.check(kept[0].shape[1], claim=False)
    embedded = iter((yield from rows_for(backend, [x.draft for x in changes if x.vectors is None])))

    def row(change: _Change) -> Row:
        record, vectors = change.draft.record, change.vectors
        new = next(embedded) if vectors is None else Row.of(record, stamp(), vectors)
        return new._replace(corrections=change.corrections) if change.corrections else new

    return (yield from call(lambda: list(map(row, changes))))


def _changes(
    batch: Sequence[StagedRecord],
    stored: Mapping[str, OverwrittenRow],
    embeds: bool,
    now: datetime,
    notes: Notes,
) -> list[_Change]:
    changes = (
        _change(new, row, embeds, now, notes)
        if (row := stored.get(new.draft.record.id))
        else _Change(new.draft)
        for new in batch
    )
    return list(filter(None, changes))


def _change(
    new: StagedRecord, found: OverwrittenRow, embeds: bool, now: datetime, notes: Notes
) -> _Change | None:
    stored = found.row
    (record, vector), old, corrections = new.draft, stored.record(), None
    if stored.corrections and record.text in (old.text, (original := stored.uncorrected()).text):
        if not new.dated:
            record = replace(record, time=original.time)
        # The corrected record, with the fields that the file has changed since.
        record, corrections = replace(old, **changed_fields(original, record)), stored.corrections
        if record.text != new.draft.record.text:
            vector = None  # it is that of the text before the correction
            notes.add("corrected records, left as they are", brief(old.id))
    elif not new.dated and record.text == old.text:
        record = replace(record, time=old.time)
    # A new text under an expired record's id is a new record.
    if old.expires and not record.expires and (record.text == old.text or old.expires > now):
        record = replace(record, expires=old.expires)
    record = found.continued_by(new, record)
    if vector is None:
        has_its_vectors = bool(stored.vectors) or not embeds
    else:
        has_its_vectors = stored.vectors == vector.astype("<f4").tobytes()
    differs = with_access_of(old, record) != old
    if differs or (vector is not None and stored.vectors and not has_its_vectors):
        example = f"{brief(old.id)}, which said {brief(old.text)}"
        notes.add("stored records replaced by different ones with their id", example)
    if record == old and has_its_vectors:
        return None
    vectors_fit = vector is None and (record.text, record.title) == (old.text, old.title)
    record, corrections = found.as_written(record, corrections)
    return _Change(Draft(record, vector), stored.matrix() if vectors_fit else None, corrections)
