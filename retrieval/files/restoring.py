"""Imports an export. It adds what the tenant lacks, and never overwrites what differs."""

import json
from contextlib import ExitStack
from typing import TYPE_CHECKING

import numpy as np

from executors.drivers.steps import Steps, call
from executors.errors import ModelError, StoreError
from executors.forking import delaying_forks
from executors.stores.base import StateEdit, Store, rows_by_id
from executors.stores.rows import Row
from planner.errors import InputError
from retrieval.backend import TenantStore
from retrieval.embedding.identity import Identity, has_probe
from retrieval.files.archive import ExportReader, RowLine
from retrieval.files.batches import Progress, batched
from retrieval.files.exporting import settled_model
from retrieval.files.readers.base import Source
from retrieval.writing.spool import Spool
from retrieval.writing.writes import put

if TYPE_CHECKING:
    from retrieval.files.archived_rows import ArchivedRows


class StagedExport:
    """An export that has been read and verified, held in temporary files."""

    def __init__(self, files: ExitStack, source: Source, progress: Progress) -> None:
        self.rows, self.state = Spool[Row](files), Spool[StateEdit](files)
        self.table_rows: ArchivedRows | None = None
        self.name, self.has_vectors = source.name, False
        reader = ExportReader(source.lines, source.name)
        for batch in batched(reader, _size):
            if rows := [each for each in batch if isinstance(each, Row)]:
                self.rows.append(rows)
                self.has_vectors |= any(row.vectors for row in rows)
            if edits := [each for each in batch if isinstance(each, StateEdit)]:
                self.state.append(edits)
            if lines := [each for each in batch if isinstance(each, RowLine)]:
                self.table_rows = self.table_rows or _archived_rows(files)
                self.table_rows.add(lines)
            progress(f"reading {source.name}", source.bytes_read, source.size)
        self.model = reader.model


def restore(records: TenantStore, export: StagedExport, progress: Progress) -> Steps[int]:
    """Every check comes before the first write, and a second run finishes an interrupted one.

    Returns how many records were written.
    """
    backend, tenant = records.backend, records.tenant
    if records.viewer:
        raise InputError("a viewer cannot restore an export, since it says who owns each record")
    store = yield from backend.ready()
    _check_model(export, (yield from settled_model(store)))
    held_state = yield from _state_already_there(store, tenant, export)
    with ExitStack() as files:
        missing, done = Spool[Row](files), 0
        batches = export.rows.batches()
        while batch := (yield from call(lambda: next(batches, None))):
            held = yield from rows_by_id(store, tenant, (row.id for row in batch))
            for row in batch:
                old = held.get(row.id)
                if old and (old.record(), old.vectors) != (row.record(), row.vectors):
                    raise _conflict(tenant, f"another record with the id {row.id!r}")
            yield from call(missing.append, [row for row in batch if row.id not in held])
            progress("comparing", done := done + len(batch), len(export.rows))
        if export.model and (export.has_vectors or export.state):  # state can hold vectors too
            _check_model(export, (yield from store.model(export.model)))
        if export.model and export.has_vectors:  # so that `put` notices a reembed from now on
            yield from backend.vectoriser.check(export.model["dimensions"], claim=False)
        # Rows go first, so that an interruption leaves no record that deleting its run would miss.
        if export.table_rows:
            missing = yield from export.table_rows.restore(records, missing)
        if missing:
            progress("writing", done, len(export.rows))
            yield from put(records, missing, replaces=False)
    state = export.state.batches()
    while edits := (yield from call(lambda: next(state, None))):
        new = [edit for edit in edits if (edit.namespace, edit.name) not in held_state]
        if new and not (yield from store.edit_state(tenant, new)):
            raise StoreError(f"the state of {tenant!r} changed during the import: run it again")
    yield from store.confirm(tenant)  # what was already there may be a failed run's
    return len(missing)


def _archived_rows(files: ExitStack) -> "ArchivedRows":
    with delaying_forks():
        from retrieval.files.archived_rows import ArchivedRows

    return ArchivedRows(files)


def _state_already_there(
    store: Store, tenant: str, export: StagedExport
) -> Steps[set[tuple[str, str]]]:
    """The export's state rows that are already stored. Rows depend on each other, so any other
    stored row is a conflict.
    """
    held: dict[tuple[str, str], object] = {}
    for namespace in (yield from store.namespaces(tenant)) if export.state else ():
        rows = yield from store.read_state(tenant, namespace)
        held |= {(namespace, name): row.value for name, row in rows.items()}

    def agreeing() -> set[tuple[str, str]]:
        exported = (((edit.namespace, edit.name), edit.value) for edit in export.state)
        return {at for at, value in exported if held.get(at) == value}

    same = yield from call(agreeing)
    for namespace, name in sorted(held.keys() - same):
        raise _conflict(tenant, f"other state ({name!r} in {namespace!r})")
    return same


def _conflict(tenant: str, what: str) -> InputError:
    return InputError(
        f"the tenant {tenant!r} already has {what}: import under another --tenant, or empty this "
        "one with `recallplan delete --all`. Nothing was changed"
    )


def _check_model(export: StagedExport, stored: Identity | None) -> None:
    if export.has_vectors and export.model and stored and not _is_same(export.model, stored):
        raise ModelError(
            f"the export's vectors come from {_described(export.model)}, and the store's from "
            f"{_described(stored)}: import into a new store, or first bring one of the two stores "
            "to the other's model with `recallplan reembed`. Nothing was changed"
        )


def _is_same(one: Identity, other: Identity) -> bool:
    if one["dimensions"] != other["dimensions"]:
        return False
    if one["known_by_name"] and other["known_by_name"]:
        return bool(one["name"] == other["name"])
    if one["probe"] is None:  # the caller supplied the vectors, so only their size is known
        return other["probe"] is None
    return has_probe(other, np.array(one["probe"], np.float32))


def _described(model: Identity) -> str:
    name = repr(model["name"]) if model["name"] else "an unnamed model"
    return f"{name} ({model['dimensions']} dimensions)"


def _size(item: Row | StateEdit | RowLine) -> int:
    return len(item.text + item.metadata if isinstance(item, Row) else json.dumps(item))
