"""The second half of an import: embeds and writes what the store does not have already."""

from contextlib import ExitStack
from dataclasses import replace

from executors.drivers.steps import Steps, call
from executors.stores.base import rows_by_id
from executors.stores.rows import Row
from planner.filters import having
from retrieval.backend import Backend, TenantStore
from retrieval.files.batches import Progress, batched
from retrieval.files.staging import StagedRecord, StagedRecords
from retrieval.writing.drafts import Draft
from retrieval.writing.spool import Spool
from retrieval.writing.writes import put, remove, rows_for


def store_records(
    backend: Backend, tenant: str, staged: StagedRecords, progress: Progress
) -> Steps[None]:
    """Embed everything, write it, and then delete the sections that documents no longer have."""
    store = yield from backend.ready()
    embeds = backend.vectoriser.model is not None
    with ExitStack() as files:
        rows, done = Spool[Row](files), 0
        batches = staged.batches()
        while batch := (yield from call(lambda: next(batches, None))):
            stored = yield from rows_by_id(store, tenant, (x.draft.record.id for x in batch))
            drafts = (_if_changed(x, stored.get(x.draft.record.id), embeds) for x in batch)
            yield from call(rows.append, (yield from rows_for(backend, list(filter(None, drafts)))))
            done += len(batch)
            progress("embedding" if embeds else "indexing", done, len(staged))
        if rows:
            progress("writing", done, len(staged))
            yield from put(TenantStore(backend, tenant), rows)
    for prefix in staged.context.replaced_prefixes:
        sections = having("id", "$gt", prefix) & having("id", "$lt", prefix + "~")
        stale = [row.id for row in (yield from store.select(tenant, sections))]
        for ids in batched((id for id in stale if id not in staged), len):
            yield from remove(TenantStore(backend, tenant), having("id", "$in", *ids))


def _if_changed(new: StagedRecord, stored: Row | None, embeds: bool) -> Draft | None:
    if stored is None:
        return new.draft
    (record, vector), old = new.draft, stored.record()
    if not new.dated and record.text == old.text:
        record = replace(record, time=old.time)
    if vector is None:
        has_its_vectors = bool(stored.vectors) or not embeds
    else:
        has_its_vectors = stored.vectors == vector.astype("<f4").tobytes()
    return None if record == old and has_its_vectors else Draft(record, vector)
