"""The rows that an import writes over. What a file cannot know of them has to be kept."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from executors.drivers.steps import Steps
from executors.records import Record
from executors.stores.rows import Row
from planner.visibility import Viewer
from retrieval.backend import TenantStore
from retrieval.files.access import Access
from retrieval.files.staging import StagedRecord
from retrieval.writing.access import keeping_access


class OverwrittenRow(NamedTuple):
    row: Row  # whole, so neither its history nor its `replaces` may be shown
    shown_replaces: tuple[str, ...]
    viewer: Viewer | None

    def continued_by(self, new: StagedRecord, record: Record) -> Record:
        """`record`, which was made from `new`, with the row's owner, access and hidden links."""
        replaces = stored = tuple(self.row.listed("replaces"))
        if record.replaces not in (self.shown_replaces, stored):
            hidden = (id for id in stored if id not in self.shown_replaces)
            replaces = tuple(dict.fromkeys((*record.replaces, *hidden)))
        access = new.access_over(Access.of(self.row))
        return replace(access.applied_to(record), owner=self.row.owner, replaces=replaces)

    def as_written(self, record: Record, corrections: str | None) -> tuple[Record, str | None]:
        """A viewer's write makes the record theirs, but not its earlier versions."""
        record = replace(record, owner=self.viewer.name) if self.viewer else record
        return record, keeping_access(corrections, self.row.record(), record)


def stored_rows(store: TenantStore, ids: Iterable[str]) -> Steps[dict[str, OverwrittenRow]]:
    """By id, for the records that the store's viewer sees."""
    shown = whole = yield from store.with_ids(ids)
    if store.viewer:
        whole = yield from store.unrestricted().with_ids(row.id for row in shown)
    replaces = {row.id: tuple(row.listed("replaces")) for row in shown}
    viewer = store.viewer  # and a record may have been hidden from them between the two reads
    seen = (row for row in whole if row.is_seen_by(viewer))
    return {row.id: OverwrittenRow(row, replaces[row.id], viewer) for row in seen}
