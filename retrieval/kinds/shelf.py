"""Reads any number of one tenant's rows, a bounded number at a time."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice

from executors.drivers.steps import Steps, call
from executors.stores.base import Store
from executors.stores.rows import Row
from planner.filters import Filter, having

BATCH = 500  # few enough ids for every store to look them up in its index

_PAGE = 2000


@dataclass(frozen=True)
class Shelf:
    store: Store
    tenant: str

    def scan(
        self, where: Filter, take: Callable[[list[Row]], object], after: str | None = None
    ) -> Steps[None]:
        """Hand `take` the matching rows, a page at a time and off the event loop."""
        while page := (yield from self.store.select(self.tenant, where, after, _PAGE)):
            yield from call(take, page)
            if len(page) < _PAGE:
                return
            after = page[-1].id

    def rows(self, ids: Iterable[str]) -> Steps[list[Row]]:
        """Those that exist."""
        found: list[Row] = []
        for where in _batches(ids):
            found += yield from self.store.select(self.tenant, where)
        return found

    def under(self, prefix: str, where: Filter = Filter()) -> Steps[list[Row]]:
        """The matching rows whose ids are `prefix` and something more."""
        beyond = prefix[:-1] + chr(ord(prefix[-1]) + 1)
        found: list[Row] = []
        yield from self.scan(having("id", "$lt", beyond) & where, found.extend, after=prefix)
        return found

    def delete(self, ids: Iterable[str]) -> Steps[None]:
        for where in _batches(ids):
            yield from self.store.delete(self.tenant, where)


def _batches(ids: Iterable[str]) -> Iterable[Filter]:
    remaining = iter(ids)
    while batch := list(islice(remaining, BATCH)):
        yield having("id", "$in", *batch)
