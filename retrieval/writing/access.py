"""What a write does about access: who owns the record, and which ids a viewer may use."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from executors.drivers.steps import Steps, call
from executors.records import Record
from executors.stores.base import Rows, batched
from executors.stores.corrections import corrections_from, earlier_records
from executors.stores.rows import Row
from planner.fields import ACCESS_NAMES, Visibility
from planner.visibility import Viewer
from retrieval.backend.tenant_store import BATCH, TenantStore
from retrieval.writing.drafts import check_may_set_access


@dataclass(frozen=True)
class Owned:
    """Rows with their owner set, as they are read. They may be too many to hold in memory."""

    rows: Rows
    owner: str

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[Row]:
        return (row._replace(owner=self.owner) for row in self.rows)


def first_taken(store: TenantStore, ids: Iterable[str]) -> Steps[int | None]:
    """The index of the first id whose record is hidden from the store's viewer.

    A summary's id always counts as taken. It follows from a thread's name, so trying it would tell
    who has hidden records there.
    """
    if viewer := store.viewer:
        summaries = store.backend.kinds.summary_prefixes
        batches = batched(enumerate(ids), BATCH)
        while batch := (yield from call(lambda: next(batches, None))):
            rows = yield from store.unrestricted().with_ids(id for _, id in batch)
            hidden = {row.id for row in rows if not row.is_seen_by(viewer)}
            hidden.update(id for _, id in batch if id.startswith(summaries))
            if hidden:
                return next(index for index, id in batch if id in hidden)
    return None


def claimed(row: Row, viewer: Viewer) -> Row:
    """A private row that has no owner would be hidden from the viewer who wrote it."""
    is_unowned = row.owner is None and row.visibility == Visibility.PRIVATE and not row.audience
    return row._replace(owner=viewer.name) if is_unowned else row


def fields_after(old: Record, changes: Mapping[str, Any]) -> dict[str, Any]:
    """The fields to check for an edit. `replaces` and access are among them only if they change."""
    fields = {
        name: each for name, each in vars(old).items() if name not in (*ACCESS_NAMES, "replaces")
    }
    if not _changes_access(old, changes):
        return fields | {
            name: each for name, each in changes.items() if name not in ("visibility", "audience")
        }
    fields["visibility"] = old.visibility
    # A group's audience is no audience for a private record, and the reverse.
    shared = (Visibility.GROUP, Visibility.ROOM)
    if old.visibility in shared and changes.get("visibility", old.visibility) in shared:
        fields["audience"] = old.audience
    return fields | dict(changes)


def with_access(
    new: Record, old: Record, changes: Mapping[str, Any], viewer: Viewer | None
) -> Record:
    """An edit keeps the owner, unless a viewer makes the record private: then it is theirs."""
    if not _changes_access(old, changes):
        return with_access_of(old, new)
    check_may_set_access(old.id)
    is_private = new.visibility == Visibility.PRIVATE
    return replace(new, owner=viewer.name if viewer and is_private else old.owner)


def keeping_access(corrections: str | None, old: Record, new: Record) -> str | None:
    """The corrections after an edit that is not one, and so changes the earlier versions too.

    Those versions keep their access, so sharing a record does not share them. One that has other
    readers than `new` also keeps its content, or it would show them what was not written for them.
    """
    if not corrections:
        return None
    before = earlier_records(old, corrections)
    if all(_access(each) == _access(new) for each in (old, *(record for record, _ in before))):
        return corrections
    edited = earlier_records(with_access_of(old, new), corrections)
    versions = [
        (changed if _readers(kept) == _readers(new) else replace(kept, id=new.id), at)
        for (kept, at), (changed, _) in zip(before, edited, strict=True)
    ]
    return corrections_from(versions, new)


def with_access_of(old: Record, new: Record) -> Record:
    return replace(new, **_access(old))


def _access(record: Record) -> dict[str, Any]:
    return {name: getattr(record, name) for name in ACCESS_NAMES}


def _readers(record: Record) -> object:
    owner = record.owner if record.visibility == Visibility.PRIVATE else None
    return record.visibility, set(record.audience), owner


def _changes_access(old: Record, changes: Mapping[str, Any]) -> bool:
    audience = changes.get("audience", old.audience)
    same_audience = isinstance(audience, list | tuple) and tuple(audience) == old.audience
    return not same_audience or changes.get("visibility", old.visibility) != old.visibility
