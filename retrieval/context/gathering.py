"""Collects what a context may show."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from executors.records import Record
from executors.steps import Steps, call
from planner.constraints import stated_constraints
from retrieval.context.packing import Budget, Context, Material, pack
from retrieval.members import read_members
from retrieval.reserved import PRINCIPLE
from retrieval.searching import Search

if TYPE_CHECKING:
    from retrieval.operations import Operations


def context_for(operations: "Operations", search: Search, budget: Budget) -> Steps[Context]:
    response = yield from search.run()
    bounds, principles = yield from _principles(operations, search)
    pinned, touched = yield from _working_set(operations, search)
    # Principles have a block of their own.
    evidence = [hit for hit in response.hits if not hit.id.startswith(PRINCIPLE.prefix)]
    material = Material(bounds, principles, pinned, response, evidence, touched, search.request.tz)
    return (yield from call(pack, material, budget))


def _principles(
    operations: "Operations", search: Search
) -> Steps[tuple[Sequence[str], Sequence[str]]]:
    if PRINCIPLE.kind not in search.view.catalog.kinds:
        return (), ()
    from retrieval.kinds.principles import for_context

    return (yield from for_context(operations, search.request.question, search.vector))


def _working_set(
    operations: "Operations", search: Search
) -> Steps[tuple[list[Record], list[Record]]]:
    """Those of its records that the caller's constraints allow: the pinned, and the others."""
    if not search.view.has_state:
        return [], []
    backend, tenant = operations.backend, operations.tenant
    reading = read_members(backend, tenant)
    members = yield from backend.memo.get(tenant, "working set", search.view.version, reading)
    stated = [each.filter for each in stated_constraints(search.request)]
    allowed = [each for each in members if all(test.matches(each.record) for test in stated)]
    return (
        [each.record for each in allowed if each.pinned],
        [each.record for each in allowed if not each.pinned],
    )
