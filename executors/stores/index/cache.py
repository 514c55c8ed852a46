"""Keeps the indexes of recently searched tenants within a memory budget."""

from collections import OrderedDict
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from executors.drivers.steps import Steps, call, limited
from executors.forking import fork_safe_lock
from executors.stores.index.expiry import Clock
from executors.stores.index.tenant import TenantIndex, Version
from executors.stores.results import PassResult
from executors.vectors import Vectors
from planner.catalog import Catalog
from planner.plans import Pass
from planner.visibility import Viewer


class IndexView(NamedTuple):
    """A `View` that an index answers."""

    tenant_index: TenantIndex
    version: Version
    catalog: Catalog
    has_state: bool
    viewer: Viewer | None = None

    @classmethod
    def of(
        cls, index: TenantIndex, version: Version, has_state: bool, viewer: Viewer | None
    ) -> "IndexView":
        """A view without the records that have expired. It may wait for the index's lock."""
        if (expired := index.drop_expired()) != version.expired:
            version = version._replace(expired=expired)
        return cls(index, version, index.catalog_for(viewer), has_state, viewer)

    def run(
        self,
        passes: Sequence[Pass],
        vectors: Mapping[str, Vectors],
        as_of: datetime | None,
        timeout: float | None,
    ) -> Steps[list[PassResult | Exception]]:
        try:
            running = call(self.tenant_index.run, passes, vectors, as_of, self.viewer)
            return [*(yield from limited(running, timeout))]
        except TimeoutError as late:
            return [late] * len(passes)


class IndexCache:
    """The least recently used index goes first. The one in use stays, however large it is."""

    def __init__(self, budget: int, clock: Clock | None = None) -> None:
        self.budget = budget
        self.clock = clock  # by which the indexes' records expire
        self._indexes: OrderedDict[str, tuple[TenantIndex, int]] = OrderedDict()
        self._size = 0
        self._lock = fork_safe_lock()

    def __contains__(self, tenant: str) -> bool:
        return tenant in self._indexes

    def get(self, tenant: str, epoch: str) -> TenantIndex | None:
        """The tenant's index, if there is one worth catching up."""
        with self._lock:
            if tenant not in self._indexes:
                return None
            self._indexes.move_to_end(tenant)
            index, size = self._indexes[tenant]
            if index.size != size:  # searching it has built columns for filters
                self._keep(tenant, index)
        return index if index.version.epoch == epoch and not index.needs_reload else None

    def keep(self, tenant: str, index: TenantIndex) -> None:
        """Take in an index that is new or has changed."""
        with self._lock:
            self._keep(tenant, index)

    def discard(self, tenant: str) -> None:
        with self._lock:
            self._forget(tenant)

    def clear(self) -> None:
        with self._lock:
            self._indexes.clear()
            self._size = 0

    def _keep(self, tenant: str, index: TenantIndex) -> None:
        self._forget(tenant)
        size = index.size
        self._indexes[tenant] = (index, size)
        self._size += size
        while self._size > self.budget and len(self._indexes) > 1:
            self._forget(next(iter(self._indexes)))

    def _forget(self, tenant: str) -> None:
        if held := self._indexes.pop(tenant, None):
            self._size -= held[1]
