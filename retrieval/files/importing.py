"""The second half of an import: embeds and writes what the store does not have already."""

from contextlib import ExitStack
from dataclasses import replace

from executors.drivers.steps import Steps, call
from executors.stores.base import rows_by_id
from executors.stores.rows import Row
from planner.filters import having
from retrieval.backend import Backend
from retrieval.files.batches import Progress, batched
from retrieval.files.reading import Checked, Reading
from retrieval.writing.drafts import Draft
from retrieval.writing.spool import Spool
from retrieval.writing.writes import put, remove, rows_for


def store_records(
    backend: Backend, tenant: str, reading: Reading, progress: Progress
) -> Steps[None]:
    """Nothing is written until all is embedded. Sections that a document has lost go last."""
    store = yield from backend.ready()
    embeds = backend.vectoriser.model is not None
    with ExitStack() as files:
        rows, done = Spool[Row](files), 0
        batches = reading.batches()
        while batch := (yield from call(lambda: next(batches, None))):
            held = yield from rows_by_id(store, tenant, (x.draft.record.id for x in batch))
            drafts = (_if_changed(x, held.get(x.draft.record.id), embeds) for x in batch)
            yield from call(rows.append, (yield from rows_for(backend, list(filter(None, drafts)))))
            done += len(batch)
            progress("embedding" if embeds else "indexing", done, len(reading))
        if rows:
            progress("writing", done, len(reading))
            yield from put(backend, tenant, rows)
    for prefix in reading.documents:
        sections = having("id", "$gt", prefix) & having("id", "$lt", prefix + "~")
        stale = [row.id for row in (yield from store.select(tenant, sections))]
        for ids in batched((id for id in stale if id not in reading), len):
            yield from remove(backend, tenant, having("id", "$in", *ids))


def _if_changed(checked: Checked, held: Row | None, embeds: bool) -> Draft | None:
    if held is None:
        return checked.draft
    (record, vector), old = checked.draft, held.record()
    if not checked.dated and record.text == old.text:
        record = replace(record, time=old.time)
    if vector is None:
        has_its_vectors = bool(held.vectors) or not embeds
    else:
        has_its_vectors = held.vectors == vector.astype("<f4").tobytes()
    return None if record == old and has_its_vectors else Draft(record, vector)
