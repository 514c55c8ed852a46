"""Gathers what a context may show: the kinds' sections, the working set and the evidence."""

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import partial
from operator import attrgetter
from typing import Unpack

from numpy.typing import ArrayLike

from executors.drivers.steps import Steps, call
from executors.records import Record
from executors.stores.base import View
from planner.constraints import stated_constraints
from planner.filters import having
from planner.request import SearchOptions
from retrieval.backend import TenantStore
from retrieval.backend.kind import Kind, load_hook
from retrieval.backend.working_set import read_members
from retrieval.context.packing import Budget, Context, Material, estimate_tokens, pack
from retrieval.operations import Operations
from retrieval.searching.search import Search


def context(
    operations: Operations,
    query: str,
    *,
    budget: int = 1000,
    count_tokens: Callable[[str], int] = estimate_tokens,
    vector: ArrayLike | None = None,
    **options: Unpack[SearchOptions],
) -> Steps[Context]:
    """Text for a prompt, within `budget` tokens: principles, pinned records and evidence."""
    packing = partial(context_for, operations, budget=Budget(budget, count_tokens))
    return operations.with_search(query, vector, options, packing)


def context_for(operations: Operations, search: Search, budget: Budget) -> Steps[Context]:
    response = yield from search.run()
    store, sections, evidence = operations.store, [], response.hits
    for kind in operations.backend.kinds:
        if kind.context_hook and (yield from _tenant_has(kind, store, search.view)):
            sections.append((yield from load_hook(kind.context_hook)(operations, search)))
            # The section shows the kind's records, so they are not repeated as evidence.
            evidence = tuple(hit for hit in evidence if not kind.owns(hit.id))
    pinned, touched, superseded = yield from _working_set(store, search)
    material = Material(
        sections, pinned, response, evidence, touched, superseded, search.request.tz
    )
    return (yield from call(pack, material, budget))


def _tenant_has(kind: Kind, store: TenantStore, view: View) -> Steps[bool]:
    """Ids are checked too, so that a record still counts after `update` has changed its kind."""
    if any(each.kind in view.catalog.kinds for each in kind.records):
        return True
    return (yield from store.cached(kind, view.version, store.has_records(kind)))


def _working_set(
    store: TenantStore, search: Search
) -> Steps[tuple[list[Record], list[Record], set[str]]]:
    """The pinned and the unpinned members that the request allows, and the superseded ids."""
    if not search.view.has_state:
        return [], [], set()
    version, as_of = search.view.version, search.request.as_of
    members = yield from store.cached("working set", version, read_members(store))
    stated = [each.filter for each in stated_constraints(search.request)]
    allowed = [(each, pin) for each, pin in members if all(test.matches(each) for test in stated)]
    finding = _superseded(store, [record for record, _ in members], as_of)
    return (
        [record for record, pinned in allowed if pinned],
        [record for record, pinned in allowed if not pinned],
        (yield from store.cached("superseded", (version, as_of), finding)),
    )


def _superseded(
    store: TenantStore, records: Sequence[Record], as_of: datetime | None
) -> Steps[set[str]]:
    if not (keyed := [each for each in records if each.key]):
        return set()
    same_key = having("key", "$in", *{each.key for each in keyed})
    same_key &= having("time", "$gte", min(each.time for each in keyed))
    if as_of:
        same_key &= having("time", "$lte", as_of)
    rows = yield from store.select(same_key)
    current = {row.key: row.id for row in sorted(rows, key=attrgetter("time", "position"))}
    return {each.id for each in keyed if current.get(each.key) != each.id}
