"""Stores a tenant's working set: one state row that lists ids, the most recently used first."""

from collections.abc import Callable, Collection, Iterable
from typing import Any, NamedTuple

from executors.drivers.steps import Steps
from executors.records import Record
from executors.stores.base import rows_by_id
from planner.errors import InputError
from retrieval.backend.resources import Backend
from retrieval.backend.state import change_state, read_state

_NAMESPACE, _ROW = "working_set", "members"

Listing = dict[str, bool]  # for each id, whether it is pinned


class Member(NamedTuple):
    record: Record
    pinned: bool


def read_listing(backend: Backend, tenant: str) -> Steps[Listing]:
    return dict((yield from read_state(backend, tenant, _NAMESPACE)).get(_ROW, ()))


def change_listing(
    backend: Backend, tenant: str, change: Callable[[Listing], Listing]
) -> Steps[None]:
    def edit(state: dict[str, Any]) -> tuple[dict[str, Any], None]:
        old = dict(state.get(_ROW, ()))
        new = list(change(old).items())
        # Skip a write that changes nothing: it would invalidate the tenant's cached responses.
        return {} if new == list(old.items()) else {_ROW: new or None}, None

    return change_state(backend, tenant, _NAMESPACE, edit)


def unlist_deleted(backend: Backend, tenant: str) -> Steps[None]:
    """Drop the ids of deleted records, or a new record with such an id would inherit the pin."""
    listed = yield from read_listing(backend, tenant)
    if deleted := listed.keys() - (yield from records_by_id(backend, tenant, listed)):
        yield from change_listing(backend, tenant, lambda old: without(old, deleted))


def without(listing: Listing, ids: Collection[str]) -> Listing:
    return {id: pinned for id, pinned in listing.items() if id not in ids}


def read_members(backend: Backend, tenant: str) -> Steps[list[Member]]:
    listing = yield from read_listing(backend, tenant)
    records = yield from records_by_id(backend, tenant, listing)
    return [Member(records[id], pinned) for id, pinned in listing.items() if id in records]


def records_by_id(backend: Backend, tenant: str, ids: Collection[str]) -> Steps[dict[str, Record]]:
    rows = yield from rows_by_id(backend.store, tenant, ids)
    return {id: row.record() for id, row in rows.items()}


def promoted(listing: Listing, ids: Iterable[str], capacity: int, *, pin: bool) -> Listing:
    """The listing with `ids` in front. Over capacity, the least recently used unpinned ids go."""
    front = {id: pin or listing.get(id, False) for id in ids}
    members = front | without(listing, front)
    pins = sum(members.values())
    if pins > capacity and pins > sum(listing.values()):
        raise InputError(
            f"the working set holds {capacity} records, and {pins} would be pinned: "
            "unpin some, or raise Settings.working_set"
        )
    evicted = [id for id, pinned in members.items() if not pinned][max(capacity - pins, 0) :]
    return without(members, set(evicted))
