"""Puts and deletes items, and refreshes their TTLs. A vector is reused wherever it can be."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta, tzinfo
from typing import Any, NamedTuple

from langgraph.store.base import PutOp

from executors.drivers.steps import Steps, call
from executors.stores.base import Swap, batched
from executors.stores.rows import Row
from planner.checks import brief
from planner.errors import InputError
from planner.filters import having
from planner.times import to_milliseconds
from retrieval.backend import TenantStore
from retrieval.backend.tenant_store import BATCH, expired_by
from retrieval.integrations.langgraph.checks import check_key, check_minutes, check_namespace
from retrieval.integrations.langgraph.ids import ITEMS, Namespace, item_id
from retrieval.integrations.langgraph.items import OF_OUR_KIND, StoredItem, item_in, items_in
from retrieval.integrations.langgraph.values import (
    IndexPaths,
    check_index,
    indexed_text,
    json_object,
)
from retrieval.writing.access import first_taken, with_access_of
from retrieval.writing.drafts import Draft, stamp
from retrieval.writing.writes import put, remove, rows_for, swap

_TICK = timedelta(microseconds=1)


class ItemWrite(NamedTuple):
    """A `PutOp` that has been checked."""

    id: str
    namespace: Namespace
    key: str
    value: dict[str, Any] | None  # None deletes the item
    text: str  # empty if nothing is indexed
    ttl: float | None

    @classmethod
    def of(cls, op: PutOp, default_index: IndexPaths) -> "ItemWrite":
        namespace, key = check_namespace(op.namespace), check_key(op.key)
        value = None if op.value is None else json_object("the value", op.value)
        index = default_index if op.index is None else check_index(op.index)
        text = indexed_text(value, index) if value else ""
        ttl = check_minutes("ttl", op.ttl)
        return cls(item_id(namespace, key), namespace, key, value, text, ttl)

    def over(self, old: Row | None, now: datetime, tz: tzinfo) -> Draft:
        """The record that takes the place of `old`. It is seen by the same viewers."""
        assert self.value is not None
        created = updated = now
        try:
            if old:
                if (previous := item_in(old)) is None:
                    raise InputError(f"its id {self.id!r} is taken by a record that is not an item")
                # The clock counts milliseconds, and an overwrite may follow within one.
                created, updated = previous.created, max(now, previous.updated + _TICK)
            address = (self.id, self.namespace, self.key)
            item = StoredItem(*address, self.value, created, updated, self.ttl)
            new = item.as_draft(self.text, tz)
            return new._replace(record=with_access_of(old.record(), new.record)) if old else new
        except InputError as error:
            raise self.refusal(str(error)) from None

    def refusal(self, cause: str) -> InputError:
        return InputError(f"cannot put {brief(self.key)} in {brief(self.namespace)}: {cause}")


def write(store: TenantStore, writes: Iterable[ItemWrite]) -> Steps[None]:
    """Of the writes to one item, the last counts. Puts go first, since they may be refused."""
    last = {each.id: each for each in writes}
    pending = [each for each in last.values() if each.value is not None]
    while pending:  # a put is repeated only if another client has just written the item
        pending = [last[id] for id in (yield from _put(store, pending))]
    for ids in batched((id for id, each in last.items() if each.value is None), BATCH):
        yield from _delete(store, ids)


def refresh(store: TenantStore, items: Iterable[StoredItem]) -> Steps[None]:
    """Restart the TTLs. A swap fails if the row has changed, so it never undoes another write."""
    now = store.backend.now()
    store = store.unrestricted()  # a row as a viewer reads it may lack parts

    def swaps_for(rows: list[Row]) -> list[Swap]:
        expiries = ((row, item.expiry(now)) for row, item in items_in(rows))
        return [
            Swap(row._replace(expires=to_milliseconds(expiry), revision=stamp()), row.revision)
            for row, expiry in expiries
            if expiry and row.expires is not None and row.expires < to_milliseconds(expiry)
        ]

    ids = list({item.id for item in items if item.ttl is not None})
    while ids and (swaps := (yield from call(swaps_for, (yield from store.with_ids(ids))))):
        ids = yield from store.backend.store.swap_each(store.tenant, swaps)


def sweep(store: TenantStore) -> Steps[int]:
    """`purge`, for items only."""
    return remove(store, ITEMS.filter & OF_OUR_KIND & expired_by(store.backend.now()))


def _put(store: TenantStore, writes: Sequence[ItemWrite]) -> Steps[list[str]]:
    """Returns the ids that were not written, because their rows changed after they were read."""
    backend = store.backend
    if (index := (yield from first_taken(store, (each.id for each in writes)))) is not None:
        raise writes[index].refusal("this key cannot be used")
    old = {row.id: row for row in (yield from store.with_ids(each.id for each in writes))}
    now = backend.now()
    drafts = yield from call(lambda: [x.over(old.get(x.id), now, backend.tz) for x in writes])
    swaps: list[Swap] = []
    plain: list[Row] = []
    to_embed: list[Draft] = []
    places: dict[str, int] = {}  # keeps the batch's order, though some rows wait for the model

    def sort_out() -> None:
        for each, new in zip(writes, drafts, strict=True):
            row, places[each.id] = old.get(each.id), stamp()
            if not each.text:
                plain.append(Row.of(new.record, stamp(), None))
            elif row and row.vectors and (row.text, row.title) == (each.text, None):
                swaps.append(Swap(Row.of(new.record, stamp(), row.matrix()), row.revision))
            else:
                to_embed.append(new)

    yield from call(sort_out)
    if rows := plain + (yield from rows_for(backend, to_embed)):
        yield from put(store, [row._replace(position=places[row.id]) for row in rows])
    # A swap, so that a vector which `reembed` has replaced meanwhile does not come back.
    return (yield from swap(store, swaps)) if swaps else []


def _delete(store: TenantStore, ids: Sequence[str]) -> Steps[None]:
    rows = yield from store.with_ids(ids)
    foreign = yield from call(lambda: {row.id for row in rows if item_in(row) is None})
    # Also the ids that were not found: an expired item is hidden, but not yet erased.
    if ours := [id for id in ids if id not in foreign]:
        yield from remove(store, having("id", "$in", *ours) & OF_OUR_KIND)
