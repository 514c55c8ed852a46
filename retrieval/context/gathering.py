"""Collects what a context may show."""

from collections.abc import Sequence
from datetime import datetime
from operator import attrgetter
from typing import TYPE_CHECKING

from executors.drivers.steps import Steps, call
from executors.records import Record
from planner.constraints import stated_constraints
from planner.filters import having
from retrieval.backend import Backend
from retrieval.context.packing import Budget, Context, Material, pack
from retrieval.members import read_members
from retrieval.reserved import PRINCIPLE
from retrieval.searching.routing import has_principles
from retrieval.searching.search import Search

if TYPE_CHECKING:
    from retrieval.operations import Operations


def context_for(operations: "Operations", search: Search, budget: Budget) -> Steps[Context]:
    response = yield from search.run()
    bounds, principles = yield from _principles(operations, search)
    pinned, touched, superseded = yield from _working_set(operations, search)
    # Principles have a block of their own.
    evidence = [hit for hit in response.hits if not hit.id.startswith(PRINCIPLE.prefix)]
    material = Material(
        bounds, principles, pinned, response, evidence, touched, superseded, search.request.tz
    )
    return (yield from call(pack, material, budget))


def _principles(
    operations: "Operations", search: Search
) -> Steps[tuple[Sequence[str], Sequence[str]]]:
    if not (yield from has_principles(operations.backend, operations.tenant, search.view)):
        return (), ()
    from retrieval.kinds.principles import for_context

    return (yield from for_context(operations, search))


def _working_set(
    operations: "Operations", search: Search
) -> Steps[tuple[list[Record], list[Record], set[str]]]:
    """What the caller's constraints allow of it: the pinned, the others, and ids superseded."""
    if not search.view.has_state:
        return [], [], set()
    backend, tenant = operations.backend, operations.tenant
    reading = read_members(backend, tenant)
    members = yield from backend.memo.get(tenant, "working set", search.view.version, reading)
    stated = [each.filter for each in stated_constraints(search.request)]
    allowed = [each for each in members if all(test.matches(each.record) for test in stated)]
    as_of = search.request.as_of
    finding = _superseded(backend, tenant, [each.record for each in members], as_of)
    return (
        [each.record for each in allowed if each.pinned],
        [each.record for each in allowed if not each.pinned],
        (yield from backend.memo.get(tenant, "superseded", (search.view.version, as_of), finding)),
    )


def _superseded(
    backend: Backend, tenant: str, records: Sequence[Record], as_of: datetime | None
) -> Steps[set[str]]:
    if not (keyed := [each for each in records if each.key]):
        return set()
    rivals = having("key", "$in", *{each.key for each in keyed})
    rivals &= having("time", "$gte", min(each.time for each in keyed))
    if as_of:
        rivals &= having("time", "$lte", as_of)
    rows = yield from backend.store.select(tenant, rivals)
    current = {row.key: row.id for row in sorted(rows, key=attrgetter("time", "position"))}
    return {each.id for each in keyed if current.get(each.key) != each.id}
