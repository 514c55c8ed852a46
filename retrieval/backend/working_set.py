"""Stores a tenant's working set: one state row that lists ids, the most recently used first."""

from collections.abc import Callable, Collection, Iterable
from typing import Any

from executors.drivers.steps import Steps
from executors.records import Record
from planner.errors import InputError
from retrieval.backend.tenant_store import TenantStore

_NAMESPACE, _ROW = "working_set", "members"

Listing = dict[str, bool]  # for each id, whether it is pinned


def read_listing(store: TenantStore) -> Steps[Listing]:
    return dict((yield from store.read_state(_NAMESPACE)).get(_ROW, ()))


def change_listing(store: TenantStore, change: Callable[[Listing], Listing]) -> Steps[None]:
    def edit(state: dict[str, Any]) -> tuple[dict[str, Any], None]:
        old = dict(state.get(_ROW, ()))
        new = list(change(old).items())
        # Skip a write that changes nothing: it would invalidate the tenant's cached responses.
        return {} if new == list(old.items()) else {_ROW: new or None}, None

    return store.change_state(_NAMESPACE, edit)


def unlist_deleted(store: TenantStore) -> Steps[None]:
    """Drop the ids of deleted records, or a new record with such an id would inherit the pin."""
    listed = yield from read_listing(store)
    if deleted := listed.keys() - (yield from store.records_by_id(listed)):
        yield from change_listing(store, lambda old: without(old, deleted))


def without(listing: Listing, ids: Collection[str]) -> Listing:
    return {id: pinned for id, pinned in listing.items() if id not in ids}


def read_members(store: TenantStore) -> Steps[list[tuple[Record, bool]]]:
    """Each record in the set, and whether it is pinned."""
    listing = yield from read_listing(store)
    records = yield from store.records_by_id(listing)
    return [(records[id], pinned) for id, pinned in listing.items() if id in records]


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
