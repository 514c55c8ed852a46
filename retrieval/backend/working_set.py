"""Stores the working sets: for the tenant's owner and for each viewer, one state row that lists
ids, the most recently used first.
"""

from collections.abc import Callable, Collection, Iterable, Mapping
from functools import partial
from hashlib import sha256
from typing import Any

from executors.drivers.steps import Steps, call
from executors.records import Record
from executors.stores.base import State, batched
from planner.errors import InputError
from planner.filters import having
from retrieval.backend.tenant_store import BATCH, TenantStore

NAMESPACE = "working_set"
_OWNERS_ROW = "members"

Listing = dict[str, bool]  # for each id, whether it is pinned
_Listings = Mapping[str, Any]  # as they are stored, by the names of their rows


def read_listing(store: TenantStore) -> Steps[Listing]:
    """It may have ids that are now hidden from the viewer."""
    row = yield from store.state_row(NAMESPACE, _row_name(store))
    return dict(row.value) if row else {}


def change_listing(store: TenantStore, change: Callable[[Listing], Listing]) -> Steps[None]:
    name = _row_name(store)
    return store.change_state(NAMESPACE, partial(_edited, [name], change), name)


def visible_rows(store: TenantStore) -> Steps[dict[str, State]]:
    """The viewer's own row, without the ids that are now hidden from them."""
    name = _row_name(store)
    if row := (yield from store.state_row(NAMESPACE, name)):
        visible = yield from store.records_by_id(id for id, _ in row.value)
        if members := [each for each in row.value if each[0] in visible]:
            return {name: row._replace(value=members)}
    return {}


def unlist_deleted(store: TenantStore, named: Collection[str]) -> Steps[None]:
    """Drop deleted ids from every set, or a new record with such an id would inherit the pin.

    `named` has the only ids that the delete could match, and is empty if it could match any.
    """
    store = store.unrestricted()
    if not (listings := (yield from store.read_state(NAMESPACE))):
        return
    suspects = yield from call(
        _suspects, listings, set(named), store.backend.kinds.summary_prefixes
    )
    deleted: set[str] = set()
    for ids in batched(suspects, BATCH):
        if (yield from store.count(having("id", "$in", *ids))) < len(ids):
            deleted |= set(ids).difference(row.id for row in (yield from store.with_ids(ids)))
    holders = (name for name, ids in listings.items() if not deleted.isdisjoint(dict(ids)))
    for names in batched(holders if deleted else (), BATCH):
        edit = partial(_edited, names, lambda old: without(old, deleted))
        yield from store.change_state(NAMESPACE, edit)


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


def _row_name(store: TenantStore) -> str:
    """A hash, because a viewer's name may be as long as a row's can be."""
    if store.viewer is None:
        return _OWNERS_ROW
    return f"viewer:{sha256(store.viewer.name.encode()).hexdigest()}"


def _edited(
    names: Iterable[str], change: Callable[[Listing], Listing], listings: _Listings
) -> tuple[_Listings, None]:
    edits = {}
    for name in names:
        old = dict(listings.get(name, ()))
        # Skip a write that changes nothing: it would invalidate the tenant's cached responses.
        if (new := list(change(old).items())) != list(old.items()):
            edits[name] = new or None
    return edits, None


def _suspects(listings: _Listings, named: set[str], summaries: tuple[str, ...]) -> set[str]:
    """The listed ids that a delete may have taken. A summary goes with any of its sources."""
    listed = {id for listing in listings.values() for id, _ in listing}
    return {id for id in listed if not named or id in named or id.startswith(summaries)}
