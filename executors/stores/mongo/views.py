"""Chooses what answers a search: search nodes, the in-process index, or the server by itself."""

import secrets
import threading
from functools import partial
from typing import cast

import numpy as np
from cachetools import LRUCache

from executors.drivers.steps import Steps, call
from executors.stores.base import View
from executors.stores.index.cache import IndexCache, IndexView
from executors.stores.index.tenant import TenantIndex, Version
from executors.stores.mongo import pipelines
from executors.stores.mongo.driver import MongoDriver, Session
from executors.stores.mongo.journal import Head, read_head
from executors.stores.mongo.mirror import Mirror, mirror_into
from executors.stores.mongo.reader import RecordReader
from executors.stores.mongo.schema import RECORDS
from executors.stores.mongo.search.indexes import SearchIndexes
from executors.stores.mongo.search.lag import Lag
from executors.stores.mongo.search.shortlists import Shortlists
from executors.stores.mongo.server_view import ServerView
from executors.stores.mongo.summary import TenantSummary, load_summary

_SUMMARIES_KEPT = 1024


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
        self._summaries: LRUCache[str, tuple[TenantSummary, Lag]] = LRUCache(_SUMMARIES_KEPT)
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
        if (yield from self._search_indexes.ready()):
            summary, lag = yield from self._summary(reader, head)
            shortlists = yield from Shortlists.of(self._search_indexes, tenant, summary, lag)
            if shortlists:
                self._indexes.discard(tenant)
                return (yield from self._on_server(tenant, head, summary, shortlists))
        index = self._cached_index(tenant, head)
        if index is None or index.size > self._indexes.budget:
            summary, _ = yield from self._summary(reader, head)
            if summary.index_size > self._indexes.budget:
                self._indexes.discard(tenant)
                return (yield from self._on_server(tenant, head, summary, None))
        if not (index and index.whole and _is_current(index.version, head)):
            index = yield from self._driver.locked(("read", tenant), self._mirror(reader, head))
        catalog = yield from call(lambda: index.catalog)  # may wait for the index's lock
        return IndexView(index, _cache_version(index.version, head), catalog, head.has_state)

    def _mirror(self, reader: RecordReader, head: Head) -> Steps[Mirror]:
        index = self._cached_index(reader.tenant, head)
        if index and index.whole and _is_current(index.version, head):
            return index  # another search updated it while we waited for the lock
        return (yield from mirror_into(self._indexes, reader, index))

    def _cached_index(self, tenant: str, head: Head) -> Mirror | None:
        return cast(Mirror | None, self._indexes.get(tenant, head.version.epoch))

    def _summary(self, reader: RecordReader, head: Head) -> Steps[tuple[TenantSummary, Lag]]:
        def refreshed() -> Steps[tuple[TenantSummary, Lag]]:
            with self._lock:
                old, lag = self._summaries.get(reader.tenant, (None, Lag()))
            if old and _is_current(old.version, head):
                return old, lag
            new = yield from load_summary(reader, old)
            if old and old.version.epoch != new.version.epoch:
                lag = Lag()
                self._search_indexes.invalidate()  # a new model may have other dimensions
            with self._lock:
                self._summaries[reader.tenant] = new, lag
            return new, lag

        return self._driver.locked(("read", reader.tenant), refreshed())

    def _on_server(
        self, tenant: str, head: Head, summary: TenantSummary, shortlists: Shortlists | None
    ) -> Steps[View]:
        # No session: the passes run concurrently, which one session does not allow.
        reader = RecordReader(self._driver, tenant, seen=summary.version)
        if self._compares_vectors is None:
            trial = pipelines.by_meaning(reader.among([""]), np.ones(1, np.float32), 1)
            records = self._driver.collection(RECORDS)
            self._compares_vectors = yield from self._driver.supports(records, trial)
        version = _cache_version(summary.version, head)
        return ServerView(
            reader, version, head.has_state, summary, self._compares_vectors, shortlists
        )


def _is_current(held: Version, head: Head) -> bool:
    return held == head.version and not head.pending


def _cache_version(version: Version, head: Head) -> Version:
    """The version for cache keys. Random during a pending write, whose changes have none yet."""
    return Version(version.epoch, -secrets.randbits(64)) if head.pending else version
