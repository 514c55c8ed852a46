"""Loads a tenant into the in-process index, and keeps it in step."""

import asyncio
import threading
from dataclasses import replace

from executors.drivers.steps import Steps, call
from executors.stores.index.cache import IndexCache
from executors.stores.index.tenant import TenantIndex, Version
from executors.stores.mongo.documents import ROW_FIELDS, row_of
from executors.stores.mongo.driver import Document
from executors.stores.mongo.journal import Head, read_head
from executors.stores.mongo.reader import RecordReader
from executors.stores.rows import Row

_LOOKUP_BATCH = 1000


class Mirror(TenantIndex):
    """Its first load can be left off and carried on, so that short timeouts add up to a load."""

    def __init__(self, version: Version) -> None:
        super().__init__(version)
        self.whole = False
        self._last_id = ""
        self._loading = threading.Lock()

    def fill(self, reader: RecordReader) -> Steps[None]:
        yield from reader.scan(reader.matching(), ROW_FIELDS, self._take, self._last_id)
        self.whole = True

    def _take(self, page: list[Document]) -> None:
        with self._loading:  # a cancelled search may have left a worker with the same page
            if rows := [row_of(each) for each in page if each["id"] > self._last_id]:
                self.load(rows)
                self._last_id = rows[-1].id


def mirror_into(indexes: IndexCache, reader: RecordReader, index: Mirror | None) -> Steps[Mirror]:
    """`index` brought up to date, or a new one. Only one caller at a time may have it.

    The head is read before the records, so a write that lands in between is fetched again later.
    """
    head = yield from read_head(reader, index.version if index else None)
    reader = replace(reader, seen=head.version)
    held = index
    if index is None or index.version.epoch != head.version.epoch:
        index = Mirror(head.version)
    if not index.whole:
        indexes.discard(reader.tenant)  # so that two copies are never held
        try:
            yield from index.fill(reader)
        except asyncio.CancelledError:
            indexes.keep(reader.tenant, index)
            raise
        indexes.keep(reader.tenant, index)
    if index is held:
        yield from _catch_up(reader, index, head)
        indexes.keep(reader.tenant, index)  # at its new size
    return index


def _catch_up(reader: RecordReader, index: TenantIndex, head: Head) -> Steps[None]:
    changed = (yield from _differing(reader, index)) if head.changed is None else head.changed
    rows: list[Row] = []
    for start in range(0, len(changed), _LOOKUP_BATCH):
        batch = changed[start : start + _LOOKUP_BATCH]
        rows += yield from reader.rows([{"$match": reader.among(batch)}])
    yield from call(index.advance, head.version, changed, rows)


def _differing(reader: RecordReader, index: TenantIndex) -> Steps[list[str]]:
    """For a reader that the log has left behind, comparing revisions is cheaper than a reload."""
    stored: dict[str, int] = {}
    yield from reader.scan(
        reader.matching(),
        {"_id": 0, "id": 1, "revision": 1},
        lambda page: stored.update((each["id"], each["revision"]) for each in page),
    )
    return (yield from call(lambda: list({id for id, _ in stored.items() ^ index.revisions()})))
