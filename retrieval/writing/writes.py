"""Writes and deletes records. New records are checked first, then embedded, then stored."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from datetime import timedelta
from functools import partial
from itertools import islice, pairwise
from typing import Any, Literal, TypeVar

from executors.drivers.steps import Steps, call
from executors.errors import ModelError, StoreError
from executors.stores.base import ID_TAKEN, ModelChangedError, Rows, Swap, batched
from executors.stores.corrections import with_correction
from executors.stores.rows import Row
from planner.errors import InputError
from planner.filters import Filter, having
from retrieval.backend import Backend, TenantStore
from retrieval.backend.kind import Kind, load_hook
from retrieval.backend.tenant_store import BATCH
from retrieval.backend.working_set import unlist_deleted
from retrieval.writing.access import (
    Owned,
    claimed,
    fields_after,
    first_taken,
    keeping_access,
    with_access,
)
from retrieval.writing.drafts import Draft, draft, read_expiry, stamp
from retrieval.writing.replacements import (
    Replaced,
    bridge_expiring,
    check_replacements,
    keeping_chains,
    named_ids,
    note_replacements,
)
from retrieval.writing.row_records import refuse_edits_of_row_records
from retrieval.writing.spool import Spool

T = TypeVar("T")

_BATCH = 2000  # records held in memory at a time


class RecordError(InputError):
    """One record of several is not acceptable."""

    def __init__(self, index: int, cause: str) -> None:
        super().__init__(index, cause)
        self.index, self.cause = index, cause

    def __str__(self) -> str:
        return f"records[{self.index}]: {self.cause}"


def write_many(store: TenantStore, records: Iterable[Mapping[str, Any]]) -> Steps[list[str]]:
    """Each stage ends before the next begins, so a bad record leaves the store as it was."""
    backend = store.backend
    yield from backend.ready()
    with ExitStack() as files:
        drafts, rows = Spool[tuple[int, Draft]](files), Spool[Row](files)
        ids, links = yield from call(_check, backend, records, drafts)
        if (index := (yield from first_taken(store, ids))) is not None:
            raise RecordError(index, ID_TAKEN)
        yield from check_replacements(store, links, ids)
        replaced = yield from call(_replaced_later, ids)
        batches = drafts.batches()
        while batch := (yield from call(lambda: next(batches, None))):
            kept = [each for index, each in batch if index not in replaced]
            yield from call(rows.append, (yield from rows_for(backend, kept)))
        if rows:
            yield from put(store, rows)
    yield from bridge_expiring(store, links)
    return ids


def put(store: TenantStore, rows: Rows, *, replaces: bool = True) -> Steps[None]:
    """Store rows. Pass `replaces=False` if all the ids are new, to skip the write hooks."""
    backend = store.backend
    if store.viewer:
        # The store checks too, but only after the hooks have begun, and a batch at a time.
        if replaces and (yield from first_taken(store, (row.id for row in rows))) is not None:
            raise InputError(ID_TAKEN)
        rows = Owned(rows, store.viewer.name)
    putting = partial(backend.store.put, store.tenant, rows, viewer=store.viewer)
    write = unless_model_changed(backend, rows, putting)
    if replaces:
        yield from refuse_edits_of_row_records(store, rows)
        yield from _purge_ids_of(store.unrestricted(), rows)
        write = _hooked(store, "rewriting", rows, write)
    yield from write


def _purge_ids_of(store: TenantStore, rows: Rows) -> Steps[None]:
    """Or a new record would inherit the pin and the successors of an expired one with its id."""
    if expired := (yield from store.expired()):
        batches = batched((row.id for row in rows), BATCH)
        while ids := (yield from call(lambda: next(batches, None))):
            where = having("id", "$in", *ids) & expired
            if (yield from store.with_expired().select(where, limit=1)):
                yield from remove(store, where)


def swap(store: TenantStore, swaps: Sequence[Swap]) -> Steps[list[str]]:
    """Like `put`, for the rows whose revisions are as expected. Returns the ids of the others."""
    if viewer := store.viewer:
        swaps = [each._replace(row=claimed(each.row, viewer)) for each in swaps]
    backend, rows = store.backend, [each.row for each in swaps]
    yield from refuse_edits_of_row_records(store, rows)
    write = partial(backend.store.swap_each, store.tenant, swaps)
    return (
        yield from _hooked(store, "rewriting", rows, unless_model_changed(backend, rows, write))
    )


def revise(
    store: TenantStore, row: Row, changes: Mapping[str, Any], *, keep_old: bool = False
) -> Steps[Row | None]:
    """Store `row` with some fields changed. Returns None if it has changed since it was read.

    With `keep_old`, their old values go into the record's history.
    """
    backend, shown = store.backend, row.listed("replaces")
    if store.viewer:  # who may have read only a part of it
        whole = yield from store.unrestricted().with_expired().row(row.id)
        if whole is None or whole.revision != row.revision:
            return None
        row = whole
    old = row.record()
    fields = fields_after(old, changes)
    if isinstance(fields["expires"], timedelta):
        fields["expires"] = read_expiry(fields["expires"], backend.now(), backend.tz)
    edited = yield from call(draft, fields, old.time, backend.tz)
    replaces = old.replaces  # left unchecked, since deletions may have made it longer
    if "replaces" in changes:
        if added := [id for id in edited.record.replaces if id not in shown]:
            yield from check_replacements(store, {old.id: added}, [old.id])
        replaces = (*edited.record.replaces, *(id for id in old.replaces if id not in shown))
    record = with_access(replace(edited.record, replaces=replaces), old, changes, store.viewer)
    edited = edited._replace(record=record)
    if keep_old:
        corrections = yield from call(with_correction, row.corrections, old, record, backend.now())
    else:
        corrections = yield from call(keeping_access, row.corrections, old, record)
    if edited.vector is None and (edited.record.text, edited.record.title) == (old.text, old.title):
        new = yield from call(Row.of, edited.record, stamp(), row.matrix())
    else:
        (new,) = yield from rows_for(backend, [edited])
    new = new._replace(corrections=corrections)
    lost = yield from swap(store, [Swap(new, row.revision)])
    backend.forget(store.tenant)
    if lost:
        return None
    everyone = store.unrestricted()
    successors = (yield from everyone.replacing([new.id])) if new.expires != row.expires else ()
    yield from bridge_expiring(store, [each.id for each in (new, *successors) if each.replaces])
    (new,) = yield from store.masked([new])
    return new


def remove(store: TenantStore, where: Filter) -> Steps[int]:
    """Erase the matching records, expired ones too."""
    backend, tenant, where = store.backend, store.tenant, store.visible(where)
    store = store.unrestricted().with_expired()
    yield from backend.ready()
    delete = _hooked(store, "deleting", where, backend.store.delete(tenant, where))
    try:
        deleted = yield from keeping_chains(store, where, delete)
    finally:  # a delete that failed or was cancelled may still have removed records
        backend.forget(tenant)
    yield from unlist_deleted(store, named_ids(where))
    with suppress(StoreError):  # the next search will try again
        yield from backend.store.evict_deleted(tenant)
    return deleted


def write_one(store: TenantStore, fields: Mapping[str, Any]) -> Steps[str]:
    backend = store.backend
    new = yield from call(draft, fields, backend.now(), backend.tz)
    id, replaced = new.record.id, new.record.replaces
    yield from backend.ready()
    links = {id: replaced} if replaced else {}
    yield from check_replacements(store, links, [id])
    rows = yield from rows_for(backend, [new])
    yield from put(store, rows, replaces=fields.get("id") is not None)
    yield from bridge_expiring(store, links)
    return id


def new_rows(backend: Backend, *records: Mapping[str, Any]) -> Steps[list[Row]]:
    """Check and embed a few records, each given as `add`'s arguments."""
    now = backend.now()
    drafts = yield from call(lambda: [draft(fields, now, backend.tz) for fields in records])
    yield from backend.ready()
    return (yield from rows_for(backend, drafts))


def rows_for(backend: Backend, drafts: Sequence[Draft]) -> Steps[list[Row]]:
    records = [each.record for each in drafts]
    # Stamped before embedding, so that a revision shows which model made the row's vectors.
    revisions = yield from call(lambda: [stamp() for _ in drafts])
    vectors = yield from backend.vectoriser.for_records(records, [each.vector for each in drafts])
    return (yield from call(lambda: list(map(Row.of, records, revisions, vectors))))


def _hooked(
    store: TenantStore, hook: Literal["rewriting", "deleting"], target: object, write: Steps[T]
) -> Steps[T]:
    """`write`, wrapped in this write hook of each kind of memory.

    A tenant with none of a kind's records pays a look-up before the write and one after it.
    """
    store = store.unrestricted().with_expired()

    def through(kind: Kind, module: str, inner: Steps[T]) -> Steps[T]:
        if (yield from store.has_records(kind)):
            wrapped: Steps[T] = getattr(load_hook(module), hook)(store, target, inner)
            return (yield from wrapped)
        result = yield from inner
        if (yield from store.has_records(kind)):
            yield from load_hook(module).first_written(store)
        return result

    for kind in store.backend.kinds:
        if kind.write_hooks:
            write = through(kind, kind.write_hooks, write)
    return write


def unless_model_changed(
    backend: Backend, rows: Rows, write: Callable[[str | None], Steps[T]]
) -> Steps[T]:
    """Run `write`, unless the model that embedded `rows` is no longer the store's."""
    vectoriser = backend.vectoriser
    try:
        if not isinstance(rows, list):  # reading a spool may block
            return (yield from write((yield from call(vectoriser.generation_for, rows))))
        return (yield from write(vectoriser.generation_for(rows)))
    except ModelChangedError:
        pass
    yield from vectoriser.generation.read()  # names both models if another Memory changed it
    raise ModelError("reembed changed the store's model during this write: repeat it")


def _replaced_later(ids: list[str]) -> set[int]:
    """The indexes of ids that occur again later. Sorting takes less memory than a set of ids."""
    repeated = {one for one, other in pairwise(sorted(ids)) if one == other}
    last = {id: index for index, id in enumerate(ids) if id in repeated}
    return {index for index, id in enumerate(ids) if last.get(id, index) != index}


def _check(
    backend: Backend, records: Iterable[Mapping[str, Any]], drafts: Spool[tuple[int, Draft]]
) -> tuple[list[str], Replaced]:
    """Fill `drafts`, and return the ids, and the `replaces` of the records that have one."""
    now, numbered = backend.now(), enumerate(records)

    def checked(index: int, fields: Mapping[str, Any]) -> tuple[int, Draft]:
        try:
            return index, draft(fields, now, backend.tz)
        except InputError as error:
            raise RecordError(index, str(error)) from None

    ids: list[str] = []
    links: dict[str, Sequence[str]] = {}
    while batch := [checked(*each) for each in islice(numbered, _BATCH)]:
        ids += (each.record.id for _, each in batch)
        note_replacements(links, (each.record for _, each in batch))
        drafts.append(batch)
    return ids, links
