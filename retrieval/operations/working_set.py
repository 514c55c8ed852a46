"""`memory.working_set`: a few records that stay at hand, whatever the question."""

from collections.abc import Callable, Sequence

from executors.drivers.steps import Steps
from executors.records import Record
from planner.checks import check_flag, check_name
from retrieval.backend.working_set import (
    Listing,
    change_listing,
    existing,
    read_listing,
    read_members,
    used,
    without,
)
from retrieval.operations.parts import CallStyle, MemoryPart, operation
from retrieval.operations.tenant import NotFoundError


class WorkingSet(MemoryPart[CallStyle]):
    """`context` shows these records. When it is full, the least recently used unpinned one goes."""

    @operation
    def pin(self, *ids: str) -> Steps[None]:
        """Keep these records until they are unpinned."""
        return self._use(ids, pin=True)

    @operation
    def touch(self, *ids: str) -> Steps[None]:
        """Bring these records in, or to the front."""
        return self._use(ids, pin=False)

    @operation
    def unpin(self, *ids: str) -> Steps[None]:
        """Let these records go when their turn comes."""
        freed = {check_name("id", id) for id in ids}
        return self._change(lambda old: {id: old[id] and id not in freed for id in old})

    @operation
    def clear(self) -> Steps[None]:
        """Empty the set, pins too. No record is deleted."""
        return self._change(lambda old: {})

    @operation
    def records(self, *, pinned: bool | None = None) -> Steps[list[Record]]:
        """The most recently used first. `pinned` selects those that are, or are not."""
        if pinned is not None:
            check_flag("pinned", pinned)
        members = yield from read_members(self._operations.backend, self._operations.tenant)
        return [each.record for each in members if pinned in (None, each.pinned)]

    def _use(self, ids: Sequence[str], *, pin: bool) -> Steps[None]:
        backend, tenant = self._operations.backend, self._operations.tenant
        wanted: list[str] = [check_name("id", id) for id in ids]
        listed: Listing = yield from read_listing(backend, tenant)
        found = yield from existing(backend, tenant, {*wanted, *listed})
        if unknown := [id for id in wanted if id not in found]:
            raise NotFoundError(f"there is no record with id {unknown[0]!r}")
        deleted = listed.keys() - found.keys()  # they give up their places
        capacity = backend.settings.working_set
        yield from self._change(lambda old: used(without(old, deleted), wanted, capacity, pin=pin))

    def _change(self, change: Callable[[Listing], Listing]) -> Steps[None]:
        return change_listing(self._operations.backend, self._operations.tenant, change)
