"""Chooses what answers a search: the in-process index, search nodes, or the server by itself."""

import secrets
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from executors.drivers.steps import Steps, call
from executors.stores.base import View
from executors.stores.index.cache import IndexCache, IndexView
from executors.stores.index.expiry import Clock
from executors.stores.index.tenant import TenantIndex, Version
from executors.stores.mongo import pipelines
from executors.stores.mongo.driver import MongoDriver, Session
from executors.stores.mongo.journal import Head, read_head
from executors.stores.mongo.mirror import cached_mirror, current_mirror
from executors.stores.mongo.reader import RecordReader
from executors.stores.mongo.schema import RECORDS
from executors.stores.mongo.search.indexes import SearchIndexes
from executors.stores.mongo.search.shortlists import Shortlists
from executors.stores.mongo.server_view import ServerView
from executors.stores.mongo.summaries import Summaries
from executors.stores.mongo.summary import TenantSummary
from planner.settings import Settings
from planner.visibility import Viewer


class Views:
    """Creates each search's view, and caches tenants' indexes and summaries between searches.

    Cached data is read at "majority": after a rollback its version would name other data.
    """

    def __init__(
        self,
        driver: MongoDriver,
        search_indexes: SearchIndexes,
        settings: Settings,
        clock: Clock,
        publish: Callable[[str], Steps[bool]],
    ) -> None:
        self._publish = publish
        self._driver, self._clock = driver, clock
        self._search_indexes = search_indexes
        self._prefers_nodes = settings.search_nodes == "always"
        self._indexes = IndexCache(settings.memory_budget, clock)
        self._summaries = Summaries()
        self._compares_vectors: bool | None = None

    def of(self, tenant: str, viewer: Viewer | None) -> Steps[View]:
        return self._driver.in_session(partial(self._view, tenant, viewer))

    def refresh(self, tenant: str) -> Steps[None]:
        """Update the tenant's in-process index, if it has one."""
        if tenant in self._indexes:
            update = self._driver.in_session(partial(self._refresh, tenant))
            yield from self._driver.locked(("read", tenant), update)

    def forget(self, tenant: str) -> None:
        self._indexes.discard(tenant)
        self._summaries.forget(tenant)

    def _refresh(self, tenant: str, session: Session) -> Steps[None]:
        head = yield from read_head(RecordReader(self._driver, tenant, session))
        if cached_mirror(self._indexes, tenant, head) is None:
            self.forget(tenant)  # loading it again is left to a search
        else:
            reader = RecordReader(self._driver, tenant, session, committed=True)
            yield from current_mirror(self._indexes, reader, head)

    def _view(self, tenant: str, viewer: Viewer | None, session: Session) -> Steps[View]:
        # Not at "majority", which on a new primary can lag behind acknowledged writes.
        head = yield from read_head(RecordReader(self._driver, tenant, session))
        if head.has_unpublished:  # or the search would see half an append
            yield from self._publish(tenant)
            head = yield from read_head(RecordReader(self._driver, tenant, session))
        if not head.version.epoch:
            self.forget(tenant)
            empty = TenantIndex(head.version)
            return IndexView(empty, head.version, empty.catalog, has_state=False)
        reader = RecordReader(self._driver, tenant, session, committed=True)
        lock = ("read", tenant)
        index = cached_mirror(self._indexes, tenant, head)
        fits = index is not None and index.size <= self._indexes.budget
        if not fits or (self._prefers_nodes and self._search_indexes.possible):
            summary = yield from self._driver.locked(lock, self._summaries.of(reader, head))
            fits = fits or summary.index_size <= self._indexes.budget
            if not fits or self._prefers_nodes:
                shortlists = yield from Shortlists.of(self._search_indexes, tenant, summary)
                if not fits or shortlists.complete:
                    view = yield from self._on_server(tenant, head, summary, shortlists)
                    if viewer and summary.restrictions:
                        seen = self._summaries.seen_by(reader, head, viewer)
                        summary = yield from self._driver.locked(lock, seen)
                    return view.seen_by(viewer, summary) if viewer else view
        if not (index and index.is_current(head)):
            index = yield from self._driver.locked(
                lock, current_mirror(self._indexes, reader, head)
            )
        version = _cache_version(index.version, head)
        return (yield from call(IndexView.of, index, version, head.has_state, viewer))

    def _on_server(
        self, tenant: str, head: Head, summary: TenantSummary, shortlists: Shortlists
    ) -> Steps[ServerView]:
        self._indexes.discard(tenant)
        # No session: the passes run concurrently, which one session does not allow.
        reader = RecordReader(self._driver, tenant, seen=summary.version)
        if self._compares_vectors is None:
            trial = pipelines.by_meaning(reader.among([""]), np.ones(1, np.float32), 1)
            self._compares_vectors = yield from self._driver.collection(RECORDS).supports(trial)
        version = _cache_version(summary.version, head)
        if summary.expiries:
            for latest in (yield from reader.aggregate(pipelines.expired(tenant, self._clock()))):
                version = version._replace(expired=int(latest["expires"]))
                reader = replace(reader, visible=pipelines.outliving(latest["expires"]))
        return ServerView(
            reader, version, head.has_state, summary, self._compares_vectors, shortlists
        )


def _cache_version(version: Version, head: Head) -> Version:
    """The version for cache keys. Random during a pending write, whose changes have none yet."""
    return Version(version.epoch, -secrets.randbits(64)) if head.pending else version
