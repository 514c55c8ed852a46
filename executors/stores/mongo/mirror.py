"""Keeps a tenant's in-process index in step with the server."""

import asyncio
from dataclasses import replace
from typing import cast

from executors.drivers.steps import Steps, call
from executors.forking import fork_safe_lock
from executors.stores.base import batched
from executors.stores.index.cache import IndexCache
from executors.stores.index.expiry import Clock
from executors.stores.index.tenant import TenantIndex
from executors.stores.mongo.documents import ROW_FIELDS, revision_of, row_of
from executors.stores.mongo.driver import Document
from executors.stores.mongo.journal import Head, read_head
from executors.stores.mongo.reader import RecordReader
from executors.stores.rows import Row

_LOOKUP_BATCH = 1000


class Mirror(TenantIndex):
    """An index whose first load can resume, so that searches with short timeouts complete it."""

    def __init__(self, head: Head, clock: Clock | None) -> None:
        super().__init__(head.version, clock)
        self.pending_stamps = head.pending_stamps  # it may hold these writes beyond its version
        self.loaded = False
        self._last_id = ""
        self._loading = fork_safe_lock()

    def is_current(self, head: Head) -> bool:
        return self.loaded and not self.pending_stamps and head.is_at(self.version)

    def fill(self, reader: RecordReader) -> Steps[None]:
        yield from reader.scan(reader.matching(), ROW_FIELDS, self._take, self._last_id)
        self.loaded = True

    def catch_up(self, reader: RecordReader, head: Head) -> Steps[None]:
        if head.changed is None:
            changed = yield from self._differing(reader)
        else:
            deleted = (yield from call(self.ids_at, head.deleted)) if head.deleted else ()
            changed = list(dict.fromkeys([*head.changed, *deleted]))
        rows: list[Row] = []
        for batch in batched(changed, _LOOKUP_BATCH):
            rows += yield from reader.with_ids(batch)

        def advance() -> None:  # in one call, which a cancellation cannot cut in two
            self.advance(head.version, changed, rows)
            self.pending_stamps = head.pending_stamps

        yield from call(advance)

    def _differing(self, reader: RecordReader) -> Steps[list[str]]:
        """The ids that changed, when the log cannot tell. Cheaper than a reload."""
        stored: dict[str, int] = {}
        yield from reader.scan(
            reader.matching(),
            {"_id": 0, "id": 1, "revision": 1},
            lambda page: stored.update((each["id"], revision_of(each)) for each in page),
        )
        return (yield from call(lambda: list({id for id, _ in stored.items() ^ self.revisions()})))

    def _take(self, page: list[Document]) -> None:
        with self._loading:  # a cancelled search may have left a worker with the same page
            if rows := [row_of(each) for each in page if each["id"] > self._last_id]:
                self.load(rows)
                self._last_id = rows[-1].id


def cached_mirror(indexes: IndexCache, tenant: str, head: Head) -> Mirror | None:
    return cast(Mirror | None, indexes.get(tenant, head.version.epoch))


def current_mirror(indexes: IndexCache, reader: RecordReader, head: Head) -> Steps[Mirror]:
    """The tenant's index, loaded or updated. The caller must hold the tenant's lock."""
    index = cached = cached_mirror(indexes, reader.tenant, head)
    if index and index.is_current(head):
        return index  # another search updated it while we waited for the lock
    # The head is read before the records, so a write in between is fetched again later.
    head = yield from (
        read_head(reader, index.version, index.pending_stamps) if index else read_head(reader)
    )
    reader = replace(reader, seen=head.version)
    if index is None or index.version.epoch != head.version.epoch:
        index = Mirror(head, indexes.clock)
    if not index.loaded:
        indexes.discard(reader.tenant)  # so that two copies are never held
        try:
            yield from index.fill(reader)
        except asyncio.CancelledError:
            indexes.keep(reader.tenant, index)  # the next search resumes the load
            raise
        indexes.keep(reader.tenant, index)
    if index is cached:
        yield from index.catch_up(reader, head)
        indexes.keep(reader.tenant, index)  # at its new size
    return index
