"""The tools that search and write, and the limits that they put on a model."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import Any

from executors.drivers.steps import Steps
from executors.printing import clipped, without_controls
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
    cited,
    remember_result,
    search_result,
)
from retrieval.kinds.registry import KINDS
from retrieval.operations import NotFoundError, Operations
from retrieval.periods import expiry_from, whole_day
from retrieval.related import related
from retrieval.writing import drafts

DEFAULT_K = 10
DEFAULT_BUDGET = 1000
MOST_FORGOTTEN = 100
LONGEST_TEXT = 20_000
_REPEATED_WITHIN = timedelta(minutes=10)
_PREVIEWED = 5
_PREVIEW_LENGTH = 80
PRINCIPLE = Reserved("principle")
_READ_ONLY = "principles can be read here, but not changed or deleted"


def search(operations: Operations, query: str, k: int = DEFAULT_K, **options: Any) -> Steps[str]:
    response = yield from operations.search(query, k=k, **_dated(operations, options))
    return search_result(response, operations.backend.tz)


def context(
    operations: Operations, query: str, budget: int = DEFAULT_BUDGET, **options: Any
) -> Steps[str]:
    options = _dated(operations, options)
    found = yield from gathering.context(operations, query, budget=budget, **options)
    advice = " A larger budget or a narrower question may show more." * found.truncated
    return f"{found.text}\nCoverage: {found.coverage}.{advice}".lstrip()


def _dated(operations: Operations, options: dict[str, Any]) -> dict[str, Any]:
    until = whole_day(options.get("since"), options.get("until"), operations.backend.tz)
    return options | {"until": until}


def check(operations: Operations, draft: str, **options: Any) -> Steps[str]:
    sentences = yield from checking.check(operations, draft, **options)
    return check_result(sentences, operations.backend.tz)


def remember(operations: Operations, text: str, **details: Any) -> Steps[str]:
    """A model cannot choose the id, so it can neither replace a record nor forge a reserved one."""
    if (kind := details.get("kind", "").strip().casefold()) in KINDS.record_kinds:
        raise InputError(f"the kind {kind!r} cannot be written here: use another, such as 'fact'")
    yield from _refuse_principles_key(operations, details.get("key"))
    for id in details.get("replaces", ()):
        if id.startswith(PRINCIPLE.prefix):
            raise InputError(f"nothing was stored: {id!r} is a principle, and {_READ_ONLY}")
    backend, alike, failure = operations.backend, [], None
    if "expires" in details:
        details["expires"] = _future(operations, details["expires"])
    new = drafts.draft({"text": text, **details}, backend.now(), backend.tz).record
    try:
        alike = yield from related(operations, text)
    except RecallplanError as error:  # which is no reason to lose the text
        logger.warning("remember could not look for related records: %s", error)
        failure = operations.cause_of(error)
    if twin := (yield from _just_stored(operations, new, details, alike)):
        id, expires = twin.id, twin.expires
        yield from operations.update(id, replaces=(*twin.replaces, *new.replaces))
    else:
        id, expires = (yield from operations.add(text, **details)), new.expires
    others = [each for each in alike if each.id != id and not _supersedes(new, each)]
    return remember_result(id, expires, others, failure, backend.tz)


def _future(operations: Operations, expires: str) -> datetime:
    now = operations.backend.now()
    if (time := expiry_from(expires, now, operations.backend.tz)) <= now:
        today = now.isoformat(timespec="minutes")
        raise InputError(f"nothing was stored: expires must be in the future, and it is {today}")
    return time


def _refuse_principles_key(operations: Operations, key: str | None) -> Steps[None]:
    if key and (yield from _count_principles(operations, having("key", "$eq", key))):
        raise InputError(f"the key {key!r} belongs to a principle, and {_READ_ONLY}")


def _just_stored(
    operations: Operations, new: Record, given: Collection[str], alike: Sequence[Record]
) -> Steps[Record | None]:
    """The record of an earlier call that this one repeats, only to add `replaces` to it."""
    compared = {"text", "actor", "key_scope", *given} - {"replaces", "expires"}
    owner = operations.viewer.name if operations.viewer else None
    for old in alike if new.replaces else ():
        same = old.owner == owner and all(getattr(old, x) == getattr(new, x) for x in compared)
        if same and _expire_alike(old, new) and old.id not in new.replaces:
            # One that is older than what it would replace is a fact that has become true again.
            replaced = yield from operations.store.records_by_id(new.replaces)
            if "time" in given or all(each.time <= old.time for each in replaced.values()):
                return old
    return None


def _expire_alike(old: Record, new: Record) -> bool:
    """A duration gives a slightly later time when the call is repeated."""
    if old.expires and new.expires:
        return timedelta() <= new.expires - old.expires <= _REPEATED_WITHIN
    return old.expires == new.expires


def _supersedes(new: Record, old: Record) -> bool:
    same_key = new.key is not None and (new.key, new.key_scope) == (old.key, old.key_scope)
    return old.id in new.replaces or (same_key and old.time <= new.time)


def correct(operations: Operations, id: str, old: str | None = None, **changes: Any) -> Steps[str]:
    """It takes no kind, key, replaces or expires, which could forge or hide records."""
    if old is not None and "text" not in changes:
        raise InputError('old needs the text to put in its place, or "" to remove it')
    if old is None and changes.get("text") == "":
        del changes["text"]  # a model's filler for an argument that it has no use for
    if not changes:
        raise InputError("correct needs a new text, or another field to change")
    # Under a lock, so that parallel calls on two passages of one record keep both changes.
    return operations.store.locked(_correct(operations, id, old, changes), "correct", id)


def _correct(
    operations: Operations, id: str, old: str | None, changes: dict[str, Any]
) -> Steps[str]:
    if id.startswith(PRINCIPLE.prefix):
        raise InputError(f"nothing was changed: {id!r} is a principle, and {_READ_ONLY}")
    if (record := (yield from operations.get(id))) is None:
        raise NotFoundError(f"there is no record with id {id!r}")
    # Whatever writes such ids, such as the LangGraph store, keeps more than the text.
    is_managed = id.startswith(Reserved(record.kind).prefix) or any(x.owns(id) for x in KINDS)
    if is_managed or record.kind.strip().casefold() in KINDS.record_kinds:
        raise InputError(f"nothing was changed: {id!r} is of a kind that cannot be written here")
    yield from _refuse_principles_key(operations, record.key)  # a later time would supersede it
    if "text" in changes:
        changes["text"] = _corrected_text(record.text, old, changes["text"])
    corrected = yield from operations.correct(id, **changes)
    changed = [name for name in changes if getattr(corrected, name) != getattr(record, name)]
    return as_json({**cited(corrected, operations.backend.tz), "changed": changed})


def _corrected_text(whole: str, old: str | None, new: str) -> str:
    if old is None:
        if len(whole) > LONGEST_TEXT:
            raise InputError(
                f"nothing was changed: the record has {len(whole):,} characters, more than one "
                "call can restate. Give the passage to replace as old"
            )
        return new
    # The model has only seen the text without its hidden characters.
    shown, old = without_controls(whole), without_controls(old)
    if (start := shown.find(old)) < 0 or not old:
        raise InputError("nothing was changed: old is not in the text. Copy it exactly from read")
    if start != shown.rfind(old):
        raise InputError(
            "nothing was changed: old is in the text more than once. Include more words around it"
        )
    characters = enumerate(whole)
    places = [next(at for at, x in characters if x == each) for each in shown[: start + len(old)]]
    return whole[: places[start]] + new + whole[places[-1] + 1 :]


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
    return operations.store.count(PRINCIPLE.filter & where)


def _confirmation_request(targets: Sequence[Record], total: int) -> str:
    preview = ", ".join(repr(clipped(each.text, _PREVIEW_LENGTH)) for each in targets[:_PREVIEWED])
    return (
        f"nothing was deleted yet. This would delete {len(targets)} of the memory's {total} "
        f"records, among them {preview}. If that is meant, call again with count={len(targets)}"
    )
