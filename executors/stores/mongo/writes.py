"""Adds, replaces and removes one tenant's records."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any, TypeVar

from pymongo import DeleteMany, ReplaceOne, UpdateOne

from executors.drivers.steps import Steps, call
from executors.stores.base import ID_TAKEN, Rows, Swap, batched
from executors.stores.mongo.documents import OPTIONAL_FIELDS, document_id, record_document
from executors.stores.mongo.driver import Document, Session, TooLargeError
from executors.stores.mongo.epochs import Epochs
from executors.stores.mongo.erasure import erase_ids
from executors.stores.mongo.filters import all_of, visible_to
from executors.stores.mongo.journal import Fence, Journal, Write, read_head
from executors.stores.mongo.passages import passage_documents, with_digests
from executors.stores.mongo.reader import ONLY_IDS, RecordReader
from executors.stores.mongo.schema import ID_INDEX, PASSAGES, PRIMARY_INDEX, RECORDS, ROWS
from executors.stores.table_rows import row_record_ids
from planner.errors import InputError
from planner.filters import Filter
from planner.visibility import Viewer

T = TypeVar("T")

# A transaction must end within a minute, and fit in part of the server's cache. One that nearly
# fills the cache stalls the server, so these limits suit the smallest cache, of 256 MB.
TRANSACTION_RECORDS = 2000
_TRANSACTION_BYTES = 16 << 20
# Batch limits for writes that do not fit in one transaction.
_BATCH_RECORDS = 250
_BATCH_BYTES = 4 << 20
_INDEX_ENTRY_BYTES = 100


@dataclass(frozen=True, slots=True)
class RecordWriter:
    reader: RecordReader
    journal: Journal
    epochs: Epochs
    generation: str | None = None  # of the model that made the vectors

    def put(self, rows: Rows, viewer: Viewer | None = None) -> Steps[None]:
        put = partial(self._put, visible_to(viewer) if viewer else {})

        def documents() -> Iterator[Document]:
            return (record_document(self.reader.tenant, row) for row in rows)

        # This also refuses a record that is too large, before any is written.
        size = yield from call(lambda: sum(map(_estimated_bytes, documents())))
        fits = 0 < len(rows) <= TRANSACTION_RECORDS and size <= _TRANSACTION_BYTES
        if self.journal.transactions and fits:
            yield from _halving(put, (yield from call(lambda: list(documents()))))
            return
        remaining = documents()
        while batch := (yield from call(_next_batch, remaining)):
            yield from _halving(put, batch)

    def swap_each(self, swaps: Sequence[Swap]) -> Steps[list[str]]:
        expected = {row.id: revision for row, revision in swaps}
        remaining = (record_document(self.reader.tenant, row) for row, _ in swaps)
        lost: list[str] = []

        def swap(records: Sequence[Document]) -> Steps[None]:
            lost.extend((yield from self._commit(records, partial(self._swap, records, expected))))

        while batch := (yield from call(_next_batch, remaining)):
            yield from _halving(swap, batch)
        return lost

    def delete(self, where: Filter) -> Steps[int]:
        query = yield from self.reader.query(where)
        most = TRANSACTION_RECORDS if self.journal.transactions else _BATCH_RECORDS
        deleted = 0
        ids: set[str] = set()
        while found := (yield from self.reader.positions(query, most)):
            positions = list(found.values())
            # Only what is logged may go, and not a newer record with one of these ids.
            logged = all_of(query, {"position": {"$in": positions}})
            write = partial(self._delete, logged, list(found))
            try:
                deleted += yield from self.journal.commit(self.reader.tenant, positions, write)
            except TooLargeError:
                if len(found) == 1:
                    raise
                most = len(found) // 2
            else:
                ids.update(found)
                if len(found) < most:
                    break
        may_be_repeated = not ids and not self.journal.transactions
        if may_be_repeated and (yield from read_head(self.reader)).deleted:
            yield from self._delete_orphans()
        yield from erase_ids(self.reader, ids)
        return deleted

    def clear(self) -> Steps[int]:
        """Delete every record, and what interrupted writes have left."""
        deleted = yield from self.delete(Filter())
        if (yield from read_head(self.reader)).pending:
            # Through the journal, which then logs the pending writes that are abandoned.
            tenant = self.reader.tenant
            yield from self.journal.commit(tenant, [None], lambda *_: self._delete_orphans())
        return deleted

    def _put(self, visible: Document, records: Sequence[Document]) -> Steps[None]:
        if not (yield from self._commit(records, partial(self._upsert, visible, records))):
            raise InputError(ID_TAKEN)

    def _upsert(
        self, visible: Document, records: Sequence[Document], session: Session, first: int
    ) -> Steps[bool]:
        """Returns whether all were written. Only a record that matches `visible` is replaced.

        Without a transaction, one can become hidden after the check. Its upsert then fails on a
        duplicate key, and the journal's retry comes back to the check.
        """
        numbered = list(enumerate(records, first))
        hidden = self.reader.among([each["id"] for each in records]) | {"$nor": [visible]}
        if visible and (yield from replace(self.reader, session=session).ids(hidden, 1)):
            if session:
                raise InputError(ID_TAKEN)  # which aborts the transaction
            stored = set((yield from self.reader.ids(self._at_revisions(records), len(records))))
            yield from self._write_passages([x for x in numbered if x[1]["id"] in stored], None)
            return False
        upserts = [
            UpdateOne(_selector(x) | visible, _replacing(x, n), upsert=True, hint=PRIMARY_INDEX)
            for n, x in numbered
        ]
        yield from self._write(RECORDS, upserts, session)
        yield from self._write_passages(numbered, session)
        return True

    def _swap(
        self, records: Sequence[Document], expected: Mapping[str, int], session: Session, first: int
    ) -> Steps[list[str]]:
        replacements = [
            UpdateOne(
                _selector(record) | {"revision": expected[record["id"]]},
                _replacing(record, sequence),
                hint=PRIMARY_INDEX,
            )
            for sequence, record in enumerate(records, first)
        ]
        matched = (yield from self._write(RECORDS, replacements, session)).matched_count
        won = {record["id"] for record in records} if matched else set()
        if 0 < matched < len(records):
            within = replace(self.reader, session=session)
            won = set((yield from within.ids(self._at_revisions(records), len(records))))
        numbered = [each for each in enumerate(records, first) if each[1]["id"] in won]
        yield from self._write_passages(numbered, session)
        return [record["id"] for record in records if record["id"] not in won]

    def _commit(self, records: Sequence[Document], write: Write[T]) -> Steps[T]:
        tenant, generation = self.reader.tenant, self.generation
        commit = partial(self.journal.commit, tenant, [each["id"] for each in records], write)
        if generation is None:
            return commit()
        repair = partial(self._remove_stale_vectors, records, generation)
        return self.epochs.within(tenant, generation, lambda epoch: commit(Fence(epoch, repair)))

    def _remove_stale_vectors(self, records: Sequence[Document], generation: str) -> Steps[None]:
        """Remove these records' vectors if the model changed without waiting for their write."""
        if (yield from self.epochs.is_current(generation)):
            return
        rows = yield from self.reader.rows([{"$match": self._at_revisions(records)}])
        swaps = [
            Swap(row._replace(revision=row.revision + 1, passages=0, vectors=b""), row.revision)
            for row in rows
        ]
        yield from replace(self, generation=None).swap_each(swaps)
        yield from self.epochs.renew({"_id": self.reader.tenant})

    def _at_revisions(self, records: Sequence[Document]) -> Document:
        """A query for those of `records` whose stored revision is unchanged."""
        revisions = {"revision": {"$in": [record["revision"] for record in records]}}
        return self.reader.among([record["id"] for record in records]) | revisions

    def _write_passages(
        self, numbered: Sequence[tuple[int, Document]], session: Session
    ) -> Steps[None]:
        if not numbered:
            return
        shard_key = {"tenant": self.reader.tenant}
        old = self._deletion(with_digests([record["id"] for _, record in numbered]))
        new = (
            ReplaceOne({"_id": each["_id"], **shard_key}, each, upsert=True, hint=PRIMARY_INDEX)
            for sequence, record in numbered
            for each in passage_documents(record, sequence)
        )
        yield from self._write(PASSAGES, [old, *new], session)

    def _delete(self, query: Document, ids: list[str], session: Session, _: int) -> Steps[int]:
        if mirrored := row_record_ids(ids):  # first, so that a repeated delete can find the rest
            rows = DeleteMany({"tenant": self.reader.tenant, "record": {"$in": mirrored}})
            yield from self._write(ROWS, [rows], session)
        # The filter is tested again: a record may have changed since it was found.
        deletion = self._deletion(ids, query)
        deleted: int = (yield from self._write(RECORDS, [deletion], session)).deleted_count
        if deleted < len(ids):
            ids = yield from replace(self.reader, session=session).absent(ids)
        yield from self._delete_passages(ids, session)
        return deleted

    def _delete_orphans(self) -> Steps[None]:
        """Without transactions, an interrupted delete can leave a record's passages."""
        marked = {"tenant": self.reader.tenant, "sequence": {"$exists": True}}
        found = yield from self.reader.aggregate([{"$match": marked}, ONLY_IDS], PASSAGES)
        for batch in batched((each["id"] for each in found), _BATCH_RECORDS):
            if ids := (yield from self.reader.absent(batch)):
                yield from self._delete_passages(ids, None)

    def _delete_passages(self, ids: Sequence[str], session: Session) -> Steps[Any]:
        return self._write(PASSAGES, [self._deletion(with_digests(ids))], session)

    def _deletion(self, ids: Sequence[str], *more: Document) -> DeleteMany:
        return DeleteMany(all_of(self.reader.among(ids), *more), hint=ID_INDEX)

    def _write(self, name: str, requests: Sequence[object], session: Session) -> Steps[Any]:
        return self.reader.driver.collection(name).bulk_write(requests, session=session)


def _halving(
    write: Callable[[Sequence[Document]], Steps[None]], records: Sequence[Document]
) -> Steps[None]:
    """Write the records in order, in batches that get smaller whenever one is too large."""
    done, most = 0, len(records)
    while batch := records[done : done + most]:
        try:
            yield from write(batch)
        except TooLargeError:
            if len(batch) == 1:
                raise
            most = min(len(batch) // 2, _BATCH_RECORDS)
        else:
            done += len(batch)


def _selector(record: Document) -> Document:
    """The filter for one record. It includes the shard key, which mongos needs for an upsert."""
    return {"_id": document_id(record["tenant"], record["id"]), "tenant": record["tenant"]}


def _replacing(record: Document, sequence: int) -> Document:
    """An update that overwrites any earlier record with this id, but keeps its position."""
    fields = record | {"sequence": sequence}
    update = {"$setOnInsert": {"position": fields.pop("position")}, "$set": fields}
    absent = {name: 1 for name in OPTIONAL_FIELDS if name not in record}
    return update | ({"$unset": absent} if absent else {})


def _estimated_bytes(record: Document) -> int:
    entries = len(record["vocabulary"]) + len(record.get("tags", ()))
    return int(record["size"]) + entries * _INDEX_ENTRY_BYTES


def _next_batch(records: Iterator[Document]) -> list[Document]:
    batch, size = [], 0
    for record in islice(records, _BATCH_RECORDS):
        batch.append(record)
        if (size := size + _estimated_bytes(record)) >= _BATCH_BYTES:
            break
    return batch
