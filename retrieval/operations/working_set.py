"""`memory.working_set`: a few records that `context` shows whatever the question."""

from collections.abc import Sequence

from executors.drivers.steps import Steps
from executors.records import Record
from planner.checks import check_flag, check_name
from retrieval.backend.working_set import (
    Listing,
    change_listing,
    promoted,
    read_listing,
    read_members,
    without,
)
from retrieval.operations.parts import CallStyle, MemoryPart, operation
from retrieval.operations.tenant import NotFoundError


class WorkingSet(MemoryPart[CallStyle]):
    """When the set is full, the least recently used record that is not pinned is evicted.

    Each viewer has a set of their own, and so has the tenant's owner.
    """

    @operation
    def pin(self, *ids: str) -> Steps[None]:
        """Keep these records until they are unpinned."""
        return self._use(ids, pin=True)

    @operation
    def touch(self, *ids: str) -> Steps[None]:
        """Add these records, or mark them as the most recently used."""
        return self._use(ids, pin=False)

    @operation
    def unpin(self, *ids: str) -> Steps[None]:
        """Allow these records to be evicted again."""
        freed = {check_name("id", id) for id in ids}
        return change_listing(self._store, lambda old: {k: old[k] and k not in freed for k in old})

    @operation
    def clear(self) -> Steps[None]:
        """Empty the set, pins too. No record is deleted."""
        return change_listing(self._store, lambda old: {})

    @operation
    def records(self, *, pinned: bool | None = None) -> Steps[list[Record]]:
        """The most recently used first. `pinned` selects those that are, or are not."""
        if pinned is not None:
            check_flag("pinned", pinned)
        members = yield from read_members(self._store)
        return [record for record, is_pinned in members if pinned in (None, is_pinned)]

    def _use(self, ids: Sequence[str], *, pin: bool) -> Steps[None]:
        wanted: list[str] = [check_name("id", id) for id in ids]
        listed: Listing = yield from read_listing(self._store)
        found = yield from self._store.records_by_id({*wanted, *listed})
        if unknown := [id for id in wanted if id not in found]:
            raise NotFoundError(f"there is no record with id {unknown[0]!r}")
        gone = listed.keys() - found.keys()  # deleted or hidden, so they no longer take up room
        capacity = self._backend.settings.working_set
        yield from change_listing(
            self._store, lambda old: promoted(without(old, gone), wanted, capacity, pin=pin)
        )
