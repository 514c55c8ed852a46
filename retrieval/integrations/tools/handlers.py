"""What each tool does, and the limits that it puts on a model."""

from collections.abc import Sequence
from typing import Any

from executors.drivers.steps import Steps
from executors.printing import clipped
from executors.records import Record
from planner.errors import InputError
from planner.filters import Filter, Where, having
from retrieval.backend.kind import Reserved
from retrieval.context import gathering
from retrieval.integrations.tools.results import as_json, search_result
from retrieval.kinds.registry import KINDS
from retrieval.operations import NotFoundError, Operations

DEFAULT_K = 10
DEFAULT_BUDGET = 1000
MOST_FORGOTTEN = 100
_PREVIEWED = 5
_PREVIEW_LENGTH = 80
PRINCIPLE = Reserved("principle")
_READ_ONLY = "principles can be read here, but not changed or deleted"


def search(operations: Operations, query: str, k: int = DEFAULT_K, **options: Any) -> Steps[str]:
    response = yield from operations.search(query, k=k, **options)
    return search_result(response, operations.backend.tz)


def context(
    operations: Operations, query: str, budget: int = DEFAULT_BUDGET, **options: Any
) -> Steps[str]:
    found = yield from gathering.context(operations, query, budget=budget, **options)
    advice = " A larger budget or a narrower question may show more." * found.truncated
    return f"{found.text}\nCoverage: {found.coverage}.{advice}".lstrip()


def remember(operations: Operations, text: str, **details: Any) -> Steps[str]:
    """A model cannot choose the id, so it can neither replace a record nor forge a reserved one."""
    if (kind := details.get("kind", "").strip().casefold()) in KINDS.record_kinds:
        raise InputError(f"the kind {kind!r} cannot be written here: use another, such as 'fact'")
    key = details.get("key")
    if key and (yield from _count_principles(operations, having("key", "$eq", key))):
        raise InputError(f"the key {key!r} belongs to a principle, and {_READ_ONLY}")
    for id in details.get("replaces", ()):
        if id.startswith(PRINCIPLE.prefix):
            raise InputError(f"nothing was stored: {id!r} is a principle, and {_READ_ONLY}")
    return as_json({"id": (yield from operations.add(text, **details))})


def forget(
    operations: Operations,
    ids: Sequence[str] = (),
    where: Where | None = None,
    count: int | None = None,
) -> Steps[str]:
    if bool(ids) == bool(where):
        raise InputError("forget needs either ids or where, and not both")
    if ids:
        targets, spared = (yield from _named(operations, ids)), 0
    else:
        targets, spared = yield from _matching(operations, where)
    if count != len(targets) and (where or count):
        raise InputError(_confirmation_request(targets, (yield from operations.count())))
    # Deleted by id and not by filter, so that a record written after the count survives.
    deleted = yield from operations.delete(where={"id": {"$in": [each.id for each in targets]}})
    note = {"principles_kept": spared, "note": _READ_ONLY} if spared else {}
    return as_json({"deleted": deleted, **note})


def _named(operations: Operations, ids: Sequence[str]) -> Steps[list[Record]]:
    found = yield from operations.store.records_by_id(ids)
    for id in ids:
        if id.startswith(PRINCIPLE.prefix):
            raise InputError(f"nothing was deleted: {id!r} is a principle, and {_READ_ONLY}")
        if id not in found:
            raise NotFoundError(f"nothing was deleted: there is no record with id {id!r}")
    return list(found.values())


def _matching(operations: Operations, where: Where | None) -> Steps[tuple[list[Record], int]]:
    """The matching records that may be deleted, and the number of matching principles."""
    spared = yield from _count_principles(operations, Filter.parse(where, operations.backend.tz))
    records = yield from operations.records(where=where, limit=spared + MOST_FORGOTTEN + 1)
    targets = [each for each in records if not each.id.startswith(PRINCIPLE.prefix)]
    if not targets:
        cause = f"only principles match, and {_READ_ONLY}" if spared else "no record matches"
        raise InputError(f"nothing was deleted: {cause}")
    if len(targets) > MOST_FORGOTTEN:
        raise InputError(
            f"nothing was deleted: more than {MOST_FORGOTTEN} records match. Narrow the filter, "
            "or leave so large a deletion to the memory's owner"
        )
    return targets, spared


def _count_principles(operations: Operations, where: Filter) -> Steps[int]:
    store = yield from operations.backend.ready()
    return (yield from store.count(operations.tenant, PRINCIPLE.filter & where))


def _confirmation_request(targets: Sequence[Record], total: int) -> str:
    preview = ", ".join(repr(clipped(each.text, _PREVIEW_LENGTH)) for each in targets[:_PREVIEWED])
    return (
        f"nothing was deleted yet. This would delete {len(targets)} of the memory's {total} "
        f"records, among them {preview}. If that is meant, call again with count={len(targets)}"
    )
