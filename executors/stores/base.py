"""The interface that the SQLite and MongoDB stores implement. Operations are generator steps."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import islice
from typing import Any, NamedTuple, Protocol, TypeVar

from executors.drivers.steps import Steps
from executors.errors import ModelError
from executors.stores.index.tenant import Version
from executors.stores.results import PassResult
from executors.stores.rows import Row
from executors.stores.table_rows import TableRows
from executors.vectors import Vectors
from planner.catalog import Catalog
from planner.filters import Filter, having
from planner.plans import Pass
from planner.visibility import Viewer

T = TypeVar("T")

ID_TAKEN = "this id cannot be used: choose another, or give none"  # by a record that is hidden


class ModelChangedError(ModelError):
    """A write was refused, because its vectors come from a model that has been replaced."""


class Swap(NamedTuple):
    row: Row
    expected: int  # the revision last read


class State(NamedTuple):
    """A JSON value kept beside a tenant's records. Every write gives it a higher revision."""

    value: Any
    revision: int


class StateEdit(NamedTuple):
    namespace: str
    name: str
    expected: int | None  # the revision last read; None if there was no value
    value: Any  # None removes it


class TimeOrder(NamedTuple):
    """By time, and then by position."""

    oldest_first: bool
    start: tuple[int, int] | None = None  # the time and position to begin at, inclusive


class Rows(Protocol):
    """Rows that can be iterated more than once, and may be too many to hold in memory."""

    def __len__(self) -> int: ...

    def __iter__(self) -> Iterator[Row]: ...


class View(Protocol):
    """What a search reads: every write acknowledged before it was taken, and no expired record."""

    @property
    def version(self) -> Version:
        """Changes with every write and expiry, and never repeats, so cache keys include it."""

    @property
    def has_state(self) -> bool:
        """Whether the tenant may have state rows. If false, it has none."""

    @property
    def catalog(self) -> Catalog:
        """Lists vector passes only if the tenant has vectors."""

    def run(
        self,
        passes: Sequence[Pass],
        vectors: Mapping[str, Vectors],
        as_of: datetime | None,
        timeout: float | None,
    ) -> Steps[list[PassResult | Exception]]:
        """Answer one round. `vectors` has a unit vector for the query of each vector pass."""


class Store(Protocol):
    """Safe to share between threads and tasks. Failures are raised as StoreError.

    A write with a `generation` raises ModelChangedError if the store's model has another.
    Only a `view` hides expired records.
    """

    def open(self) -> Steps[None]:
        """Create the store or check its format. Must be called first, and may be repeated."""

    def close(self) -> Steps[None]: ...

    def model(self, claim: Mapping[str, Any] | None = None) -> Steps[Mapping[str, Any] | None]:
        """The identity of the store's embedding model. If it has none yet, `claim` becomes it."""

    def replace_model(self, old: Mapping[str, Any], new: Mapping[str, Any]) -> Steps[bool]:
        """Change the model's identity, if it is still `old`."""

    def renew_epochs(self) -> Steps[None]:
        """Give every tenant a new epoch, and wait for the writes that are in progress."""

    def put(
        self, tenant: str, rows: Rows, generation: str | None = None, viewer: Viewer | None = None
    ) -> Steps[None]:
        """Add rows with distinct ids. A row that replaces another keeps the old position.

        Raises InputError, as part of the write, for a row that would replace one hidden from
        `viewer`. As after any failure, a store that writes in parts keeps the earlier ones.
        """

    def swap_each(
        self, tenant: str, swaps: Sequence[Swap], generation: str | None = None
    ) -> Steps[list[str]]:
        """Replace each row whose revision is still as expected, and return the others' ids."""

    def select(
        self, tenant: str, where: Filter, after: str | None = None, limit: int | None = None
    ) -> Steps[list[Row]]:
        """Matching rows whose ids come after `after`, in the order of their ids' code points."""

    def select_by_time(
        self, tenant: str, where: Filter, order: TimeOrder, limit: int
    ) -> Steps[list[Row]]: ...

    def count(self, tenant: str, where: Filter) -> Steps[int]: ...

    def delete(self, tenant: str, where: Filter) -> Steps[int]: ...

    def confirm(self, tenant: str) -> Steps[None]:
        """Finish the tenant's interrupted writes, and wait until a failover cannot undo them.

        For a write that finds nothing to do: it may have read a failed attempt of its own.
        """

    def evict_deleted(self, tenant: str) -> Steps[None]:
        """Remove what is left of deleted records now, such as their rows in the index."""

    def drop(self, tenant: str) -> Steps[int]:
        """Remove the tenant's records, state and rows, and return how many records there were."""

    def tenants(self, expired_by: datetime | None = None) -> Steps[dict[str, int]]:
        """How many records, or expired ones, each tenant has. Tenants with none are left out."""

    def view(self, tenant: str, viewer: Viewer | None = None) -> Steps[View]:
        """With a viewer, the catalog and the passes act as if hidden records were not there."""

    def table_rows(self, tenant: str, viewer: Viewer | None = None) -> Steps[TableRows]: ...

    def rows_by_tenant(self) -> Steps[dict[str, int]]:
        """How many table rows each tenant has. Tenants with none are left out."""

    def namespaces(self, tenant: str) -> Steps[list[str]]:
        """The namespaces in which the tenant has state."""

    def read_state(
        self, tenant: str, namespace: str, name: str | None = None
    ) -> Steps[dict[str, State]]:
        """The namespace's rows by name. With `name`, only that row is read."""

    def edit_state(self, tenant: str, edits: Sequence[StateEdit]) -> Steps[bool]:
        """Apply all the edits if every revision is as expected, or else none.

        Revisions restart only if the tenant is dropped. An edit changes the tenant's version.
        """


def rows_by_id(store: Store, tenant: str, ids: Iterable[str]) -> Steps[dict[str, Row]]:
    """The rows with these ids. Ids that no record has are left out."""
    wanted = tuple(ids)
    rows = (yield from store.select(tenant, having("id", "$in", *wanted))) if wanted else ()
    return {row.id: row for row in rows}


def generation_of(model: Mapping[str, Any] | None) -> str:
    """A token that is new with each change of the store's model, and empty before the first."""
    return str((model or {}).get("generation", ""))


def batched(items: Iterable[T], size: int) -> Iterator[list[T]]:
    """`itertools.batched`, which Python 3.11 lacks."""
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch
