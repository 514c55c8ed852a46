"""Finds stored vectors for new and changed records, so that no text is embedded twice."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from executors.drivers.steps import Steps
from executors.records import Record
from executors.stores.corrections import changed_fields
from executors.stores.rows import Row
from planner.text.names import title_key
from planner.text.passages import embedding_inputs
from retrieval.backend import TenantStore
from retrieval.files.staging import StagedRecord
from retrieval.files.stored_rows import OverwrittenRow, stored_rows
from retrieval.files.sync.manifest import Manifest, all_listed, text_digest
from retrieval.writing.drafts import stamp

_MOST_TRIED = 20  # of the records with one text, such as "Done."


class Reuse(NamedTuple):
    row: Row  # the new record, with stored vectors
    moved_from: str | None  # None for a copy


class StoredTexts:
    """The synced records by their texts. `current` has the digests that are to be, by id."""

    def __init__(self, own: Manifest, others: Iterable[Manifest], current: Mapping[str, str]):
        self._leaving: defaultdict[str, dict[str, None]] = defaultdict(dict)
        self._staying: defaultdict[str, list[str]] = defaultdict(list)
        for manifest in (own, *others):
            for id, listed in all_listed(manifest.files):
                if manifest is own and current.get(id) != listed.digest:
                    self._leaving[listed.digest][id] = None
                elif len(self._staying[listed.digest]) < _MOST_TRIED:
                    self._staying[listed.digest].append(id)

    def reuse(self, store: TenantStore, staged: Sequence[StagedRecord]) -> Steps[dict[str, Reuse]]:
        """By id. A record that leaves its place moves to only one other."""
        wanted = defaultdict[str, list[StagedRecord]](list)
        for new in staged:
            wanted[text_digest(new.draft.record.text)].append(new)
        leaving = {x: [*islice(self._leaving[x], len(wanted[x]) + _MOST_TRIED)] for x in wanted}
        ids = dict.fromkeys(chain(*leaving.values(), *(self._staying[x] for x in wanted)))
        stored = yield from stored_rows(store, ids)
        rows = {id: each.row for id, each in stored.items()}
        found: dict[str, Reuse] = {}
        for digest, alike in wanted.items():
            movable = [rows[id] for id in leaving[digest] if id in rows]
            copyable = [*movable, *(rows[id] for id in self._staying[digest] if id in rows)]
            for new in alike:
                record = new.draft.record
                fitting = (row for row in movable[:_MOST_TRIED] if _may_move(row, new))
                if old := min(fitting, key=lambda row: row.title != record.title, default=None):
                    movable.remove(old)
                    del self._leaving[digest][old.id]
                    found[record.id] = Reuse(_moved(stored[old.id], new), old.id)
                elif old := next((row for row in copyable if has_vectors_for(row, record)), None):
                    found[record.id] = Reuse(Row.of(record, stamp(), old.matrix()), None)
        return found


def has_vectors_for(row: Row, record: Record) -> bool:
    return bool(row.vectors) and (row.text, row.title) == (record.text, record.title)


def with_unchanged_passages(store: TenantStore, record: Record, old: Row) -> Steps[Row | None]:
    """A row for a long record that was edited, for which only the new passages are embedded."""
    before, wanted = (embedding_inputs(each.text, each.title) for each in (old, record))
    if (matrix := old.matrix()) is None or len(matrix) != len(before) or old.expires:
        return None
    known = dict(zip(before, matrix, strict=True))
    if known.keys().isdisjoint(wanted):
        return None
    revision, new = stamp(), [text for text in dict.fromkeys(wanted) if text not in known]
    known |= zip(new, (yield from store.backend.vectoriser.for_texts(new)), strict=True)
    return Row.of(
        replace(record, owner=old.owner), revision, np.array([known[text] for text in wanted])
    )


def _may_move(row: Row, new: StagedRecord) -> bool:
    """The title is embedded too, but one that changed only by a move is not worth a new vector."""
    old, record = row.uncorrected(), new.draft.record
    if (old.text, old.actor, old.kind) != (record.text, record.actor, record.kind):
        return False
    if record.kind != "document":  # the same words at another time are another message
        return not new.dated or old.time == record.time
    in_same_file = old.metadata.get("file") == record.metadata.get("file")
    return not in_same_file or title_key(old.title or "") == title_key(record.title or "")


def _moved(found: OverwrittenRow, new: StagedRecord) -> Row:
    """What was set by hand moves along, and so does the time of a record with no date."""
    row = found.row
    stored, original, record = row.record(), row.uncorrected(), new.draft.record
    kept = changed_fields(original, stored)
    kept.setdefault("time", record.time if new.dated else stored.time)
    kept.setdefault("expires", record.expires or stored.expires)
    record = found.continued_by(new, replace(record, **kept))
    record, corrections = found.as_written(record, row.corrections)
    return Row.of(record, stamp(), row.matrix())._replace(corrections=corrections)
