"""Chooses what answers a search: search nodes, the in-process index, or the server by itself."""

import asyncio
import secrets
import threading
from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np
from cachetools import LRUCache

from executors.drivers.steps import Steps, call
from executors.stores.base import View, batched
from executors.stores.index.cache import IndexCache, IndexView
from executors.stores.index.tenant import TenantIndex, Version
from executors.stores.mongo import pipelines
from executors.stores.mongo.documents import ROW_FIELDS, row_of
from executors.stores.mongo.driver import Document, MongoDriver, Session
from executors.stores.mongo.journal import Head, read_head
from executors.stores.mongo.reader import RecordReader
from executors.stores.mongo.schema import RECORDS
from executors.stores.mongo.search.indexes import SearchIndexes
from executors.stores.mongo.search.shortlists import Shortlists
from executors.stores.mongo.server_view import ServerView
from executors.stores.mongo.summary import TenantSummary, load_summary
from executors.stores.rows import Row

_SUMMARIES_KEPT = 1024
_LOOKUP_BATCH = 1000


class Mirror(TenantIndex):
    """An index whose first load can resume, so that searches with short timeouts complete it."""

    def __init__(self, version: Version) -> None:
        super().__init__(version)
        self.loaded = False
        self._last_id = ""
        self._loading = threading.Lock()

    def is_current(self, head: Head) -> bool:
        return self.loaded and head.is_at(self.version)

    def fill(self, reader: RecordReader) -> Steps[None]:
        yield from reader.scan(reader.matching(), ROW_FIELDS, self._take, self._last_id)
        self.loaded = True

    def catch_up(self, reader: RecordReader, head: Head) -> Steps[None]:
        changed = (yield from self._differing(reader)) if head.changed is None else head.changed
        rows: list[Row] = []
        for batch in batched(changed, _LOOKUP_BATCH):
            rows += yield from reader.with_ids(batch)
        yield from call(self.advance, head.version, changed, rows)

    def _differing(self, reader: RecordReader) -> Steps[list[str]]:
        """The ids that changed, when the log is too short to tell. Cheaper than a reload."""
        stored: dict[str, int] = {}
        yield from reader.scan(
            reader.matching(),
            {"_id": 0, "id": 1, "revision": 1},
            lambda page: stored.update((each["id"], each["revision"]) for each in page),
        )
        return (yield from call(lambda: list({id for id, _ in stored.items() ^ self.revisions()})))

    def _take(self, page: list[Document]) -> None:
        with self._loading:  # a cancelled search may have left a worker with the same page
            if rows := [row_of(each) for each in page if each["id"] > self._last_id]:
                self.load(rows)
                self._last_id = rows[-1].id


class Views:
    """Creates each search's view, and caches tenants' indexes and summaries between searches.

    Cached data is read at "majority": after a rollback its version would name other data.
    """

    def __init__(
        self, driver: MongoDriver, search_indexes: SearchIndexes, memory_budget: int
    ) -> None:
        self._driver = driver
        self._search_indexes = search_indexes
        self._indexes = IndexCache(memory_budget)
        self._summaries: LRUCache[str, TenantSummary] = LRUCache(_SUMMARIES_KEPT)
        self._lock = threading.Lock()
        self._compares_vectors: bool | None = None

    def of(self, tenant: str) -> Steps[View]:
        return self._driver.in_session(partial(self._view, tenant))

    def refresh(self, tenant: str) -> Steps[None]:
        if tenant in self._indexes:
            yield from self.of(tenant)

    def forget(self, tenant: str) -> None:
        self._indexes.discard(tenant)
        with self._lock:
            self._summaries.pop(tenant, None)

    def _view(self, tenant: str, session: Session) -> Steps[View]:
        # Not at "majority", which on a new primary can lag behind acknowledged writes.
        head = yield from read_head(RecordReader(self._driver, tenant, session))
        if not head.version.epoch:
            self.forget(tenant)
            empty = TenantIndex(head.version)
            return IndexView(empty, head.version, empty.catalog, has_state=False)
        reader = RecordReader(self._driver, tenant, session, committed=True)
        lock = ("read", tenant)
        if (yield from self._search_indexes.ready()):
            summary = yield from self._driver.locked(lock, self._summary(reader, head))
            if shortlists := (yield from Shortlists.of(self._search_indexes, tenant, summary)):
                return (yield from self._on_server(tenant, head, summary, shortlists))
        index = self._cached_index(tenant, head)
        if index is None or index.size > self._indexes.budget:
            summary = yield from self._driver.locked(lock, self._summary(reader, head))
            if summary.index_size > self._indexes.budget:
                return (yield from self._on_server(tenant, head, summary, None))
        if not (index and index.is_current(head)):
            index = yield from self._driver.locked(lock, self._mirror(reader, head))
        catalog = yield from call(lambda: index.catalog)  # may wait for the index's lock
        return IndexView(index, _cache_version(index.version, head), catalog, head.has_state)

    def _mirror(self, reader: RecordReader, head: Head) -> Steps[Mirror]:
        """The tenant's index, loaded or updated. The caller must hold the tenant's lock."""
        index = cached = self._cached_index(reader.tenant, head)
        if index and index.is_current(head):
            return index  # another search updated it while we waited for the lock
        # The head is read before the records, so a write in between is fetched again later.
        head = yield from read_head(reader, index.version if index else None)
        reader = replace(reader, seen=head.version)
        if index is None or index.version.epoch != head.version.epoch:
            index = Mirror(head.version)
        if not index.loaded:
            self._indexes.discard(reader.tenant)  # so that two copies are never held
            try:
                yield from index.fill(reader)
            except asyncio.CancelledError:
                self._indexes.keep(reader.tenant, index)  # the next search resumes the load
                raise
            self._indexes.keep(reader.tenant, index)
        if index is cached:
            yield from index.catch_up(reader, head)
            self._indexes.keep(reader.tenant, index)  # at its new size
        return index

    def _cached_index(self, tenant: str, head: Head) -> Mirror | None:
        return cast(Mirror | None, self._indexes.get(tenant, head.version.epoch))

    def _summary(self, reader: RecordReader, head: Head) -> Steps[TenantSummary]:
        with self._lock:
            old = self._summaries.get(reader.tenant)
        if old and head.is_at(old.version):
            return old
        new = yield from load_summary(reader, old)
        if old and old.version.epoch != new.version.epoch:
            self._search_indexes.invalidate()  # a new model may have other dimensions
        with self._lock:
            self._summaries[reader.tenant] = new
        return new

    def _on_server(
        self, tenant: str, head: Head, summary: TenantSummary, shortlists: Shortlists | None
    ) -> Steps[View]:
        self._indexes.discard(tenant)
        # No session: the passes run concurrently, which one session does not allow.
        reader = RecordReader(self._driver, tenant, seen=summary.version)
        if self._compares_vectors is None:
            trial = pipelines.by_meaning(reader.among([""]), np.ones(1, np.float32), 1)
            self._compares_vectors = yield from self._driver.collection(RECORDS).supports(trial)
        version = _cache_version(summary.version, head)
        return ServerView(
            reader, version, head.has_state, summary, self._compares_vectors, shortlists
        )


def _cache_version(version: Version, head: Head) -> Version:
    """The version for cache keys. Random during a pending write, whose changes have none yet."""
    return Version(version.epoch, -secrets.randbits(64)) if head.pending else version
