"""Reads and deletes any number of one tenant's rows, in batches of bounded size."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice

from executors.drivers.steps import Steps, call
from executors.stores.base import Store
from executors.stores.rows import Row
from planner.filters import Filter, having

BATCH = 500  # few enough ids for every store to look them up in its index


@dataclass(frozen=True)
class TenantRecords:
    store: Store
    tenant: str
    page_size: int = 2000

    def for_each_page(
        self,
        visit: Callable[[list[Row]], Steps[object]],
        where: Filter = Filter(),
        after: str | None = None,
    ) -> Steps[None]:
        """Run the steps of `visit` on each page of matching rows, in the order of their ids."""
        while page := (yield from self.store.select(self.tenant, where, after, self.page_size)):
            yield from visit(page)
            if len(page) < self.page_size:
                return
            after = page[-1].id

    def scan(
        self,
        take: Callable[[list[Row]], object],
        where: Filter = Filter(),
        after: str | None = None,
    ) -> Steps[None]:
        """`for_each_page` for a plain function, which is called off the event loop."""
        return self.for_each_page(lambda page: call(take, page), where, after)

    def with_ids(self, ids: Iterable[str]) -> Steps[list[Row]]:
        """Ids that no record has are skipped."""
        found: list[Row] = []
        for where in _batches(ids):
            found += yield from self.store.select(self.tenant, where)
        return found

    def with_prefix(self, prefix: str, where: Filter = Filter()) -> Steps[list[Row]]:
        """The matching rows whose ids start with `prefix` and are longer than it."""
        upper_bound = prefix[:-1] + chr(ord(prefix[-1]) + 1)
        found: list[Row] = []
        yield from self.scan(found.extend, having("id", "$lt", upper_bound) & where, after=prefix)
        return found

    def delete(self, ids: Iterable[str]) -> Steps[None]:
        for where in _batches(ids):
            yield from self.store.delete(self.tenant, where)


def _batches(ids: Iterable[str]) -> Iterable[Filter]:
    remaining = iter(ids)
    while batch := list(islice(remaining, BATCH)):
        yield having("id", "$in", *batch)
