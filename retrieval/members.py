"""Who is in a tenant's working set. One state row lists the ids, the most recently used first."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from executors.records import Record
from executors.steps import Steps
from planner.errors import InputError
from planner.filters import having
from retrieval.backend import Backend
from retrieval.state import read_state

NAMESPACE, ROW = "working_set", "members"

Listing = dict[str, bool]  # for each id, whether it is pinned


class Member(NamedTuple):
    record: Record
    pinned: bool


def read_members(backend: Backend, tenant: str) -> Steps[list[Member]]:
    listing = dict((yield from read_state(backend, tenant, NAMESPACE)).get(ROW, ()))
    records = yield from existing(backend, tenant, listing)
    return [Member(records[id], pinned) for id, pinned in listing.items() if id in records]


def existing(backend: Backend, tenant: str, ids: Collection[str]) -> Steps[dict[str, Record]]:
    rows = (yield from backend.store.select(tenant, having("id", "$in", *ids))) if ids else ()
    return {row.id: row.record() for row in rows}


def used(listing: Listing, ids: Iterable[str], capacity: int, *, pin: bool) -> Listing:
    """With `ids` in front, and without the least recently used of those that are not pinned."""
    front = {id: pin or listing.get(id, False) for id in ids}
    members = front | {id: pinned for id, pinned in listing.items() if id not in front}
    pins = sum(members.values())
    if pins > capacity and pins > sum(listing.values()):
        raise InputError(
            f"the working set holds {capacity} records, and {pins} would be pinned: "
            "unpin some, or raise Settings.working_set"
        )
    evicted = [id for id, pinned in members.items() if not pinned][max(capacity - pins, 0) :]
    return {id: members[id] for id in members if id not in evicted}
