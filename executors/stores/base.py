"""What `Memory` asks of a store. Every operation is written once, as steps."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple, Protocol, cast

from executors.drivers.steps import Steps
from executors.errors import ModelError
from executors.stores.index.tenant import Version
from executors.stores.results import PassResult
from executors.stores.rows import Row
from executors.vectors import Vectors
from planner.catalog import Catalog
from planner.filters import Filter, having
from planner.plans import Pass


class ModelChangedError(ModelError):
    """A write was refused, because its vectors are of a generation that is over."""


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


class Rows(Protocol):
    """They can be read more than once, and may be too many to hold in memory."""

    def __len__(self) -> int: ...

    def __iter__(self) -> Iterator[Row]: ...


class View(Protocol):
    """A tenant as one search sees it: with every write acknowledged before it was taken."""

    @property
    def version(self) -> Hashable:
        """A `Version` that changes with every write, and never comes back. Cache keys hold it."""

    @property
    def has_state(self) -> bool:
        """If not, the tenant has no state rows."""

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
    """Safe to share between threads and tasks. Its failures are StoreErrors.

    A write that names a `generation` raises ModelChangedError unless that is the store's.
    """

    def open(self) -> Steps[None]:
        """Create the store or check its format. Called before all else, maybe more than once."""

    def close(self) -> Steps[None]: ...

    def model(self, claim: Mapping[str, Any] | None = None) -> Steps[Mapping[str, Any] | None]:
        """The identity of the store's embedding model. If it has none yet, `claim` becomes it."""

    def replace_model(self, old: Mapping[str, Any], new: Mapping[str, Any]) -> Steps[bool]:
        """Change the model's identity, if it is still `old`."""

    def renew_epochs(self) -> Steps[None]:
        """Give every tenant a new epoch, and let writes that were under way end."""

    def put(self, tenant: str, rows: Rows, generation: str | None = None) -> Steps[None]:
        """Add rows with distinct ids. One that replaces a row takes over its position."""

    def swap_each(
        self, tenant: str, swaps: Sequence[Swap], generation: str | None = None
    ) -> Steps[list[str]]:
        """Replace each row whose revision is still as expected, and return the others' ids."""

    def select(
        self, tenant: str, where: Filter, after: str | None = None, limit: int | None = None
    ) -> Steps[list[Row]]:
        """Matching rows whose ids come after `after`, in the order of their ids' code points."""

    def count(self, tenant: str, where: Filter) -> Steps[int]: ...

    def delete(self, tenant: str, where: Filter) -> Steps[int]: ...

    def evict_deleted(self, tenant: str) -> Steps[None]:
        """Take deleted records out of this process now, and not with the next search."""

    def drop(self, tenant: str) -> Steps[int]:
        """Remove the tenant's records and state, and return how many records there were."""

    def tenants(self) -> Steps[dict[str, int]]:
        """How many records each tenant has. Tenants with none are left out."""

    def view(self, tenant: str) -> Steps[View]: ...

    def namespaces(self, tenant: str) -> Steps[list[str]]:
        """Those in which the tenant has state."""

    def read_state(self, tenant: str, namespace: str) -> Steps[dict[str, State]]: ...

    def edit_state(self, tenant: str, edits: Sequence[StateEdit]) -> Steps[bool]:
        """Apply all the edits if every revision is as expected, or else none.

        Revisions restart only if the tenant is dropped. An applied edit changes its version.
        """


def rows_by_id(store: Store, tenant: str, ids: Iterable[str]) -> Steps[dict[str, Row]]:
    """Those that exist."""
    wanted = tuple(ids)
    rows = (yield from store.select(tenant, having("id", "$in", *wanted))) if wanted else ()
    return {row.id: row for row in rows}


def generation_of(model: Mapping[str, Any] | None) -> str:
    """A name that is new with each change of the store's model, and empty before the first."""
    return str((model or {}).get("generation", ""))


def epoch_of(view: View) -> str:
    return cast(Version, view.version).epoch
