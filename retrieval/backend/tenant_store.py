"""One tenant's part of the store: its records, its state rows, and its locks and cached values."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from operator import attrgetter
from typing import Any, Self, TypeVar

from executors.drivers.steps import Steps, call
from executors.records import Record
from executors.stores.base import State, StateEdit, TimeOrder, batched
from executors.stores.rows import Row
from executors.stores.supersession import current_for
from executors.stores.table_rows import RowCount
from planner.errors import InputError
from planner.filters import AnyOf, Filter, Where, having
from planner.times import from_milliseconds, to_milliseconds
from planner.visibility import Viewer
from retrieval.backend.kind import Kind
from retrieval.backend.masking import ids_replaced, masked, tests_replaces, with_replaces_resolved
from retrieval.backend.resources import Backend

T = TypeVar("T")

# Not a valid name, so no caller can open this tenant, and its state rows are in no export.
INTERNAL_TENANT = " "

BATCH = 500  # few enough ids for every store to look them up in its index

# Takes a namespace's values by name. Returns the values to write (None removes a row), and a
# result for the caller.
Change = Callable[[dict[str, Any]], tuple[Mapping[str, Any], T]]

_BEFORE_ALL = datetime.min.replace(tzinfo=UTC)
_EXPIRING = having("expires", "$exists", True)


def expired_by(now: datetime) -> Filter:
    return having("expires", "$lte", now)


def _unexpired(now: datetime) -> Filter:
    return Filter((AnyOf((having("expires", "$exists", False), having("expires", "$gt", now))),))


class NotFoundError(InputError, LookupError):
    """No record has this id, or no graph was saved by this tick."""


@dataclass(frozen=True)
class TenantStore:
    """Opens the store when it is first read. Many rows are read or deleted in bounded batches.

    Its reads leave out expired records, and those that are hidden from its viewer. State rows
    belong to the whole tenant.
    """

    backend: Backend
    tenant: str
    page_size: int = 2000
    now: datetime | None = None  # by which records have expired; by default, the clock's time
    viewer: Viewer | None = None

    def unrestricted(self) -> Self:
        """For upkeep, which must also reach hidden records. Nothing that it reads may be shown."""
        return replace(self, viewer=None) if self.viewer else self

    def visible(self, where: Filter) -> Filter:
        return where & self.viewer.filter if self.viewer else where

    def read_filter(self, where: Where | Filter | None) -> Steps[Filter]:
        """A caller's filter. A viewer's tests of `replaces` must not see the hidden ids in it."""
        parsed = yield from call(Filter.parse, where, self.backend.tz)
        if not self.viewer or not tests_replaces(parsed):
            return parsed
        shown: dict[str, Sequence[str]] = {}
        yield from self.with_expired().scan(
            lambda page: shown.update((x.id, x.listed("replaces")) for x in page if x.replaces),
            having("replaces", "$exists", True),
        )
        return (yield from call(with_replaces_resolved, parsed, shown))

    def visible_ids(self, ids: Iterable[str]) -> Steps[set[str]]:
        """Those of the ids whose records the viewer may see, or could until they expired."""
        store, found = (yield from self.backend.ready()), set[str]()
        for batch in batched(ids, BATCH):
            rows = yield from store.select(self.tenant, self.visible(having("id", "$in", *batch)))
            found.update(row.id for row in rows)
        return found

    def with_expired(self) -> Self:
        """For upkeep, which must also reach the records that have expired and are not purged."""
        return replace(self, now=_BEFORE_ALL)

    def select(
        self, where: Filter, after: str | None = None, limit: int | None = None
    ) -> Steps[list[Row]]:
        rows = yield from self._select_unexpired(self.visible(where), after, limit)
        return (yield from self.masked(rows))

    def masked(self, rows: list[Row]) -> Steps[list[Row]]:
        """The rows without the hidden ids and the hidden earlier versions that they hold."""
        if not (viewer := self.viewer) or not any(x.replaces or x.corrections for x in rows):
            return rows
        visible = yield from self.visible_ids((yield from call(ids_replaced, rows)))
        return (yield from call(lambda: [masked(row, viewer, visible) for row in rows]))

    def _select_unexpired(
        self, where: Filter, after: str | None, limit: int | None
    ) -> Steps[list[Row]]:
        store = yield from self.backend.ready()
        rows = yield from store.select(self.tenant, where, after=after, limit=limit)
        # Most reads meet no expiry, and testing for one in the store would slow them all.
        if self.now == _BEFORE_ALL or all(row.expires is None for row in rows):
            return rows
        cutoff = to_milliseconds(now := self.now or self.backend.now())
        kept = [row for row in rows if row.expires is None or row.expires > cutoff]
        if len(kept) < len(rows) == limit:
            wanted = where & _unexpired(now)
            kept += yield from store.select(self.tenant, wanted, rows[-1].id, len(rows) - len(kept))
        return kept

    def select_by_time(self, where: Filter, order: TimeOrder, limit: int) -> Steps[list[Row]]:
        store = yield from self.backend.ready()
        where = yield from self._without_expired(self.visible(where))
        rows = yield from store.select_by_time(self.tenant, where, order, limit)
        return (yield from self.masked(rows))

    def count(self, where: Filter = Filter()) -> Steps[int]:
        store = yield from self.backend.ready()
        where = yield from self._without_expired(self.visible(where))
        return (yield from store.count(self.tenant, where))

    def table_counts(self) -> Steps[list[RowCount]]:
        """How many rows the viewer sees in each run's tables."""
        rows = yield from (yield from self.backend.ready()).table_rows(self.tenant, self.viewer)
        return (yield from rows.counts((yield from rows.snapshot())))

    def expired(self) -> Steps[Filter | None]:
        """The filter for the stored records that have expired, or None if there are none."""
        store = yield from self.backend.ready()
        if self.now != _BEFORE_ALL and (yield from store.select(self.tenant, _EXPIRING, limit=1)):
            expired = expired_by(self.now or self.backend.now())
            if (yield from store.select(self.tenant, self.visible(expired), limit=1)):
                return expired
        return None

    def _without_expired(self, where: Filter) -> Steps[Filter]:
        """Unchanged if no record has expired, since a store counts fastest with no filter."""
        if (yield from self.expired()):
            return where & _unexpired(self.now or self.backend.now())
        return where

    def row(self, id: str) -> Steps[Row | None]:
        return next(iter((yield from self.select(having("id", "$eq", id)))), None)

    def has_records(self, kind: Kind) -> Steps[bool]:
        """Whether the tenant has any of the kind's records or state rows."""
        for each in kind.records:
            if (yield from self.select(each.filter, each.prefix, limit=1)):
                return True
        return bool(kind.state and (yield from self.state_rows(kind.state)))

    def for_each_page(
        self,
        visit: Callable[[list[Row]], Steps[object]],
        where: Filter = Filter(),
        after: str | None = None,
    ) -> Steps[None]:
        """Run the steps of `visit` on each page of matching rows, in the order of their ids."""
        while page := (yield from self.select(where, after, self.page_size)):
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
        for batch in batched(ids, BATCH):
            found += yield from self.select(having("id", "$in", *batch))
        return found

    def records_by_id(self, ids: Iterable[str]) -> Steps[dict[str, Record]]:
        return {row.id: row.record() for row in (yield from self.with_ids(ids))}

    def replacing(self, ids: Iterable[str]) -> Steps[list[Row]]:
        """The rows that name one of these ids in `replaces`."""
        found: dict[str, Row] = {}
        for batch in batched(ids, BATCH):
            rows = yield from self.select(having("replaces", "$in", *batch))
            found |= {row.id: row for row in rows}
        return list(found.values())

    def superseded(self, ids: Iterable[str], as_of: datetime | None = None) -> Steps[set[str]]:
        """Those of the ids that a search would mark as superseded."""
        reached = asked = yield from self.with_ids(ids)
        found = {row.id: row for row in asked}
        while reached:
            rows = yield from self.replacing(row.id for row in reached)
            for batch in batched((row for row in reached if row.key), BATCH):
                rows += yield from self._latest_with_keys(batch, as_of)
            reached = list({row.id: row for row in rows if row.id not in found}.values())
            found |= {row.id: row for row in reached}
        current = yield from call(current_for, found, as_of)
        return {row.id for row in asked if row.id in current}

    def _latest_with_keys(self, keyed: Sequence[Row], as_of: datetime | None) -> Steps[list[Row]]:
        where = having("key", "$in", *{row.key for row in keyed})
        where &= having("time", "$gte", from_milliseconds(min(row.time for row in keyed)))
        if as_of:
            where &= having("time", "$lte", as_of)
        rows = sorted((yield from self.select(where)), key=attrgetter("time", "position"))
        return list({row.scoped_key(): row for row in rows}.values())

    def scan_prefix(
        self, take: Callable[[list[Row]], object], prefix: str, where: Filter = Filter()
    ) -> Steps[None]:
        """`scan` for the rows whose ids start with `prefix` and are longer than it."""
        upper_bound = prefix[:-1] + chr(ord(prefix[-1]) + 1)
        return self.scan(take, having("id", "$lt", upper_bound) & where, after=prefix)

    def with_prefix(self, prefix: str, where: Filter = Filter()) -> Steps[list[Row]]:
        found: list[Row] = []
        yield from self.scan_prefix(found.extend, prefix, where)
        return found

    def delete(self, ids: Iterable[str]) -> Steps[None]:
        """Delete rows without running any write hook."""
        for batch in batched(ids, BATCH):
            where = self.visible(having("id", "$in", *batch))
            yield from self.backend.store.delete(self.tenant, where)

    def state_rows(self, namespace: str, only: str | None = None) -> Steps[dict[str, State]]:
        """By name. With `only`, no other row than that is read."""
        store = yield from self.backend.ready()
        return (yield from store.read_state(self.tenant, namespace, only))

    def state_row(self, namespace: str, name: str) -> Steps[State | None]:
        return (yield from self.state_rows(namespace, name)).get(name)

    def read_state(self, namespace: str) -> Steps[dict[str, Any]]:
        return {name: row.value for name, row in (yield from self.state_rows(namespace)).items()}

    def edit_state(self, edits: Sequence[StateEdit]) -> Steps[bool]:
        return self.backend.store.edit_state(self.tenant, edits)

    def confirm(self) -> Steps[None]:
        """Call this before returning from a write that found nothing to do."""
        return self.backend.store.confirm(self.tenant)

    def change_state(self, namespace: str, change: Change[T], only: str | None = None) -> Steps[T]:
        """Apply a pure `change` atomically, retrying if a row that it writes has changed meanwhile.

        Changes that depend on each other must therefore write one row in common. With `only`, the
        change is given just that row.
        """

        def attempts() -> Steps[T]:
            while True:  # an attempt fails only when another client's has succeeded
                rows = yield from self.state_rows(namespace, only)
                values, result = yield from call(change, {n: row.value for n, row in rows.items()})
                edits = [
                    StateEdit(namespace, name, rows[name].revision if name in rows else None, value)
                    for name, value in values.items()
                ]
                if not edits:
                    yield from self.confirm()
                if not edits or (yield from self.edit_state(edits)):
                    return result

        # The lock spares this process's own threads and tasks the retries.
        return self.locked(attempts(), "state", namespace, only)

    def locked(self, steps: Steps[T], *name: Hashable) -> Steps[T]:
        """Run `steps` under the tenant's lock of this name. Other processes are not held back."""
        return self.backend.locks.holding((self.tenant, *name), steps)

    def cached(self, name: Hashable, version: object, derive: Steps[T]) -> Steps[T]:
        """Each viewer has a value of their own."""
        return self.backend.memo.get(self.tenant, (name, self.viewer), version, derive)
