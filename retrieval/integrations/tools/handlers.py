"""What each tool does, and the limits that it puts on a model."""

from collections.abc import Collection, Sequence
from typing import Any

from executors.drivers.steps import Steps
from executors.printing import clipped
from executors.records import Record
from executors.trace import logger
from planner.errors import InputError, RecallplanError
from planner.filters import Filter, Where, having
from retrieval import checking
from retrieval.backend.kind import Reserved
from retrieval.context import gathering
from retrieval.integrations.tools.results import (
    as_json,
    check_result,
    remember_result,
    search_result,
)
from retrieval.kinds.registry import KINDS
from retrieval.operations import NotFoundError, Operations
from retrieval.related import related
from retrieval.writing import drafts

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


def check(operations: Operations, draft: str, **options: Any) -> Steps[str]:
    sentences = yield from checking.check(operations, draft, **options)
    return check_result(sentences, operations.backend.tz)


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
    backend, alike, failure = operations.backend, [], None
    new = drafts.draft({"text": text, **details}, backend.now(), backend.tz).record
    try:
        alike = yield from related(operations, text)
    except RecallplanError as error:  # which is no reason to lose the text
        logger.warning("remember could not look for related records: %s", error)
        failure = str(error)
    if twin := (yield from _just_stored(operations, new, details, alike)):
        id = twin.id
        yield from operations.update(id, replaces=(*twin.replaces, *new.replaces))
    else:
        id = yield from operations.add(text, **details)
    others = [each for each in alike if each.id != id and not _supersedes(new, each)]
    return remember_result(id, others, failure, backend.tz)


def _just_stored(
    operations: Operations, new: Record, given: Collection[str], alike: Sequence[Record]
) -> Steps[Record | None]:
    """The record of an earlier call that this one repeats, only to add `replaces` to it."""
    compared = {"text", "actor", "key_scope", *given} - {"replaces"}
    for old in alike if new.replaces else ():
        same = all(getattr(old, name) == getattr(new, name) for name in compared)
        if same and old.id not in new.replaces:
            # One that is older than what it would replace is a fact that has become true again.
            replaced = yield from operations.store.records_by_id(new.replaces)
            if "time" in given or all(each.time <= old.time for each in replaced.values()):
                return old
    return None


def _supersedes(new: Record, old: Record) -> bool:
    same_key = new.key is not None and (new.key, new.key_scope) == (old.key, old.key_scope)
    return old.id in new.replaces or (same_key and old.time <= new.time)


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
