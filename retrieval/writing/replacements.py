"""Keeps `replaces` sound: it names records that exist, forms no circle, and outlives deletions."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial
from graphlib import CycleError, TopologicalSorter
from itertools import chain

from executors.drivers.steps import Steps, call
from executors.records import Record
from executors.stores.base import Swap, batched
from executors.stores.rows import Row, packed_list
from planner.checks import brief
from planner.errors import InputError
from planner.filters import Condition, Filter, having
from retrieval.backend import TenantStore
from retrieval.backend.tenant_store import BATCH, NotFoundError
from retrieval.writing.drafts import stamp

Replaced = Mapping[str, Sequence[str]]  # by a record's id, the ids that it replaces

_REPLACING = having("replaces", "$exists", True)


def note_replacements(links: dict[str, Sequence[str]], records: Iterable[Record]) -> None:
    """Collect what `check_replacements` needs. Of records with one id, the last counts."""
    for record in records:
        if record.replaces:
            links[record.id] = record.replaces
        elif links:
            links.pop(record.id, None)


def check_replacements(store: TenantStore, new: Replaced, written: Iterable[str]) -> Steps[None]:
    """`written` has the ids of all the records that are about to be stored, those of `new` too."""
    if not new:
        return
    incoming = yield from call(set, written)
    targets = dict.fromkeys(chain.from_iterable(new.values()))
    for batch in batched((id for id in targets if id not in incoming), BATCH):
        stored = {row.id for row in (yield from store.with_ids(batch))}
        for id in batch:
            if id not in stored:
                raise NotFoundError(f"replaces names {id!r}, and there is no record with that id")
    # A circle would come back through the records that replace the new ones, which are few.
    links, reached = dict(new), list(new)
    while reached:
        rows = yield from store.unrestricted().replacing(reached)
        above = {row.id: row for row in rows if row.id not in incoming and row.id not in links}
        links |= {id: row.listed("replaces") for id, row in above.items()}
        reached = list(above)
    try:
        yield from call(lambda: TopologicalSorter(links).prepare())
    except CycleError as error:
        shown = incoming | (yield from store.visible_ids(error.args[1]))
        circle = brief([id for id in reversed(error.args[1]) if id in shown])
        raise InputError(f"replaces would form a circle, leaving none current: {circle}") from None


def keeping_chains(store: TenantStore, where: Filter, delete: Steps[int]) -> Steps[int]:
    """Run `delete`. A record that replaced a deleted one takes over what that one replaced.

    Links are added before the deletion and removed after it, so a crash revives no record.
    """
    if not (yield from store.select(_REPLACING, limit=1)):
        return (yield from delete)
    doomed: dict[str, Sequence[str]] = {}
    yield from store.scan(lambda page: doomed.update(_links(page)), where)
    yield from _relink(store, doomed, doomed, partial(_with_inherited, doomed))
    deleted = yield from delete
    # The filter's own ids too: an earlier attempt may have deleted them and then failed.
    suspects = {*doomed, *named_ids(where)}
    gone = suspects - {row.id for row in (yield from store.with_ids(suspects))}
    yield from _relink(store, gone, (), lambda ids: [id for id in ids if id not in gone])
    return deleted


def bridge_expiring(store: TenantStore, written: Collection[str]) -> Steps[None]:
    """Call after writing records that have `replaces`, so that an expiry breaks no chain.

    Nothing is written when a record expires. So its successors take over now what it replaces,
    where that will outlive it.
    """
    store = store.unrestricted()
    while written:
        rows = {row.id: row for row in (yield from store.with_ids(written))}
        rows |= yield from _replaced_by(store, rows.values())
        expiring = [row for row in rows.values() if row.expires is not None and row.replaces]
        rows |= yield from _replaced_by(store, expiring)
        outliving = {row.id: ids for row in expiring if (ids := _outliving(row, rows))}
        written = yield from _relink(store, outliving, (), partial(_reachable, outliving))


def _replaced_by(store: TenantStore, rows: Iterable[Row]) -> Steps[dict[str, Row]]:
    ids = {id for row in rows for id in row.listed("replaces")}
    return {row.id: row for row in (yield from store.with_ids(ids))}


def _outliving(row: Row, rows: Mapping[str, Row]) -> list[str]:
    def end(each: Row) -> float:
        return math.inf if each.expires is None else each.expires

    return [id for id in row.listed("replaces") if id in rows and end(rows[id]) > end(row)]


def named_ids(where: Filter) -> list[str]:
    """If there are any, the filter matches no other id."""
    on_id = (each for each in where.clauses if isinstance(each, Condition) and each.path == "id")
    naming = (each for each in on_id if each.operator in ("$eq", "$in"))
    return [id for each in naming for id in each.operands if isinstance(id, str)]


def _links(rows: Iterable[Row]) -> Replaced:
    return {row.id: row.listed("replaces") for row in rows}


def _with_inherited(doomed: Replaced, ids: Sequence[str]) -> list[str]:
    """`ids`, and the surviving records that they lead to through doomed ones."""
    return [*ids, *(id for id in _reachable(doomed, ids)[len(ids) :] if id not in doomed)]


def _reachable(links: Replaced, ids: Sequence[str]) -> list[str]:
    """`ids`, and then those that the links lead to."""
    reached, seen = list(ids), set(ids)
    for id in reached:  # which grows
        further = [each for each in links.get(id, ()) if each not in seen]
        reached += further
        seen.update(further)
    return reached


def _relink(
    store: TenantStore,
    targets: Collection[str],
    skipped: Collection[str],
    change: Callable[[Sequence[str]], Sequence[str]],
) -> Steps[set[str]]:
    """Change `replaces` in each record that names one of `targets`, apart from the `skipped`.

    Returns the ids of those that had to change.
    """

    def swaps_for(rows: Iterable[Row]) -> list[Swap]:
        kept = (row for row in rows if row.id not in skipped)
        changed = ((row, packed_list(change(row.listed("replaces")))) for row in kept)
        return [
            Swap(row._replace(replaces=ids, revision=stamp()), row.revision)
            for row, ids in changed
            if ids != row.replaces
        ]

    rows, changed = (yield from store.replacing(targets)), set[str]()
    while swaps := (yield from call(swaps_for, rows)):  # a swap is lost only to another's write
        lost = yield from store.backend.store.swap_each(store.tenant, swaps)
        rows = yield from store.with_ids(lost)
        changed.update(swap.row.id for swap in swaps)
    return changed
