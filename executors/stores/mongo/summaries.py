"""Keeps the summaries of tenants, and of what their viewers see, between searches."""

from cachetools import LRUCache

from executors.drivers.steps import Steps, call
from executors.forking import fork_safe_lock
from executors.stores.mongo.journal import Head
from executors.stores.mongo.reader import RecordReader
from executors.stores.mongo.summary import TenantSummary, load_summary
from planner.filters import Filter
from planner.visibility import IS_PUBLIC, Viewer

_KEPT = 2048


class Summaries:
    """The caller of `of` and `seen_by` must hold the tenant's lock."""

    def __init__(self) -> None:
        self._kept: LRUCache[tuple[str, Filter], TenantSummary] = LRUCache(_KEPT)
        self._lock = fork_safe_lock()

    def of(self, reader: RecordReader, head: Head, part: Filter = Filter()) -> Steps[TenantSummary]:
        old = self._get(reader.tenant, part)
        if old and old.is_current(head):
            return old
        return self._keep(reader.tenant, part, (yield from load_summary(reader.only(part), old)))

    def seen_by(self, reader: RecordReader, head: Head, viewer: Viewer) -> Steps[TenantSummary]:
        """All viewers share the summary of the public records, so each reads only the rest."""
        old = self._get(reader.tenant, viewer.filter)
        if old and old.is_current(head):
            return old
        public = yield from self.of(reader, head, IS_PUBLIC)
        restricted = yield from self.of(reader, head, viewer.restricted)
        both = yield from call(public.joined, restricted, viewer.filter)
        return self._keep(reader.tenant, viewer.filter, both)

    def forget(self, tenant: str) -> None:
        with self._lock:
            for key in [key for key in self._kept if key[0] == tenant]:
                del self._kept[key]

    def _get(self, tenant: str, part: Filter) -> TenantSummary | None:
        with self._lock:
            return self._kept.get((tenant, part))

    def _keep(self, tenant: str, part: Filter, summary: TenantSummary) -> TenantSummary:
        with self._lock:
            self._kept[tenant, part] = summary
        return summary
