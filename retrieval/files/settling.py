"""Between staging and storing: gives each record the id and the access that the store calls for."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

from executors.drivers.steps import Steps, call
from executors.stores.rows import Row
from planner.checks import brief
from planner.fields import Visibility
from planner.filters import having
from retrieval.backend import TenantStore
from retrieval.files.access import PRIVATE, Access
from retrieval.files.copies import ContinuedRows, copy_id, may_continue
from retrieval.files.readers.markdown import SECTIONS
from retrieval.files.staging import StagedRecord, StagedRecords

_RESTRICTED = having(
    "visibility", "$in", *(each.value for each in Visibility if each is not Visibility.PUBLIC)
)


def settle(store: TenantStore, staged: StagedRecords) -> Steps[None]:
    store = store.with_expired()
    for access in staged.accesses:
        access.check_seen_by(store.viewer)
    restricted = staged.access.is_restricted
    yield from staged.continue_stored(ContinuedRows(**vars(store), restricted=restricted))
    if staged and (store.viewer or (yield from store.select(_RESTRICTED, limit=1))):
        yield from _Settler(store, staged).run()


class _Stored(NamedTuple):
    """What the store has for a staged record."""

    row: Row | None  # the visible one that it continues
    id: str | None  # None if neither id is in use
    is_hidden: bool = False  # so that id cannot be written
    is_beside_another: bool = False  # which is visible, and has the file's id


class _Settler:
    def __init__(self, store: TenantStore, staged: StagedRecords) -> None:
        self._store, self._viewer, self._staged = store, store.viewer, staged
        self._notes = staged.context.notes
        self._inherited: dict[int, Access] = {}  # by file
        self._replaced = set(chain.from_iterable(staged.replacements.values()))
        self._renamed: dict[str, str] = {}  # of the ids in `_replaced`
        self._hidden: list[str] = []

    def run(self) -> Steps[None]:
        staged = self._staged
        if not staged.overrides_access:
            yield from self._find_restricted_files()
        copies = {copy_id(id, self._viewer): id for id in self._replaced}
        self._renamed = {copies[id]: id for id in (yield from self._store.visible_ids(copies))}
        yield from staged.rewrite_batches(self._settled)
        if self._renamed:
            yield from call(staged.rewrite, self._relinked)
        for id in self._hidden:
            staged.leave_out(id)
            self._notes.add("records whose ids cannot be used, skipped", brief(id))

    def _find_restricted_files(self) -> Steps[None]:
        """If all that is stored from a file is restricted, so is what the file has gained."""
        found = defaultdict[int, set[Access]](set)
        notes: dict[int, str] = {}  # the prefixes of their sections
        batches = self._staged.batches()
        while batch := (yield from call(lambda: next(batches, None))):
            silent = [new for new in batch if not new.states_access]
            for new, stored in zip(silent, (yield from self._look_up(silent)), strict=True):
                if stored.row:
                    found[new.file].add(Access.of(stored.row))
                elif (id := new.draft.record.id).startswith(SECTIONS):
                    notes[new.file] = id[: id.rindex(":") + 1]
        for file in notes.keys() - found.keys():  # all its headings may have changed
            rows = yield from self._store.with_prefix(notes[file])
            own = (row for row in rows if may_continue(row, self._viewer, restricted=False))
            found[file].update(map(Access.of, own))
        for file, accesses in found.items():
            if accesses and all(each.is_restricted for each in accesses):
                self._inherited[file] = accesses.pop() if len(accesses) == 1 else PRIVATE

    def _settled(self, batch: list[StagedRecord]) -> Steps[list[StagedRecord]]:
        found = yield from self._look_up(batch)
        return (yield from call(lambda: list(map(self._placed, batch, found))))

    def _placed(self, new: StagedRecord, stored: _Stored) -> StagedRecord:
        record = new.draft.record
        wanted = access = Access.of(record)
        if stored.row:
            access = new.access_over(before := Access.of(stored.row))
            if access != before:
                self._notes.add("stored records whose access changed", access.visibility)
        elif not (new.states_access or wanted.is_restricted):
            access = self._inherited.get(new.file, wanted)
        if access != wanted:
            self._notes.add("records restricted as before (--visibility changes that)")
        needs_copy = access.is_restricted and not new.has_own_id
        id = stored.id or (copy_id(record.id, self._viewer) if needs_copy else record.id)
        if id != record.id:
            self._staged.has_copies = True
            if record.id in self._replaced:
                self._renamed[record.id] = id
            if stored.is_beside_another:
                self._notes.add("records that others stored, left as they are", brief(record.id))
            elif not (stored.row or stored.is_hidden or needs_copy):
                self._notes.add("records whose ids are taken, stored under others", brief(id))
        self._hidden += [id] * stored.is_hidden
        return new.with_record(access.applied_to(record)).with_fields(id=id)

    def _relinked(self, new: StagedRecord) -> StagedRecord:
        replaces = (self._renamed.get(id, id) for id in new.draft.record.replaces)
        return new.with_fields(replaces=tuple(dict.fromkeys(replaces)))

    def _look_up(self, batch: Sequence[StagedRecord]) -> Steps[list[_Stored]]:
        ids = [(id := new.draft.record.id, copy_id(id, self._viewer)) for new in batch]
        found: Iterable[Row] = yield from self._store.unrestricted().with_ids(set(chain(*ids)))
        rows = {row.id: row for row in found}

        def stored(new: StagedRecord, id: str, own_id: str) -> _Stored:
            if copy := rows.get(own_id):
                return (
                    _Stored(copy, own_id)
                    if copy.is_seen_by(self._viewer)
                    else _Stored(None, own_id, is_hidden=True)
                )
            if not (row := rows.get(id)):
                return _Stored(None, None)
            if self._continues(new, row):
                return _Stored(row, id)
            return _Stored(None, own_id, is_beside_another=row.is_seen_by(self._viewer))

        return (yield from call(lambda: [stored(x, *y) for x, y in zip(batch, ids, strict=True)]))

    def _continues(self, new: StagedRecord, row: Row) -> bool:
        """Restricting a record that another has stored would take it away from them."""
        access = Access.of(new.draft.record)
        restricts = access.is_restricted and access != Access.of(row)
        is_own = self._viewer is None or row.owner == self._viewer.name
        return row.is_seen_by(self._viewer) and (is_own or not restricts)
