"""How a kind of memory plugs into searching, writing and `context`.

`retrieval.kinds.registry` fills a `Registry`, and `Memory` hands it to the `Backend`. The lower
layers therefore call a kind's hooks without importing the kind.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields
from functools import cache
from pkgutil import resolve_name
from typing import Any, NamedTuple, TypeVar

from executors.forking import delaying_forks
from planner.filters import AnyOf, Filter, having

T = TypeVar("T")


class Reserved(NamedTuple):
    """A `kind` of record that the library writes itself, with ids that start with `prefix`.

    Both are part of the stored format. A user's own records may have the kind or the prefix too.
    """

    kind: str

    @property
    def prefix(self) -> str:
        return f"~{self.kind}:"

    @property
    def filter(self) -> Filter:
        """Matches the ids with the prefix, as a range that every store can look up in an index."""
        return having("id", "$gte", self.prefix) & having("id", "$lt", self._upper_bound)

    @property
    def others(self) -> Filter:
        """Matches every other id."""
        sides = (having("id", "$lt", self.prefix), having("id", "$gte", self._upper_bound))
        return Filter((AnyOf(sides),))

    @property
    def _upper_bound(self) -> str:
        return f"~{self.kind};"


@dataclass(frozen=True, kw_only=True)
class Kind:
    """A kind of memory.

    A hook is a name for `load_hook`, like "package.module:function". It is imported only for a
    tenant that has some of the kind's `records`, or rows in its `state` namespace.

    The `write_hooks` module has three functions that return steps:

    - `rewriting(store, rows, write)` runs `write`, which stores `rows` over any with their ids.
    - `deleting(store, where, write)` runs `write`, and returns how many records matched `where`.
    - `first_written(store)` follows a write during which the tenant got its first `records`.
    """

    records: tuple[Reserved, ...] = ()
    state: str | None = None
    shared_state: tuple[str, ...] = ()  # namespaces that every viewer may see
    wording: str | None = None  # a pattern for `wording`: such questions prefer `records`
    summarises: bool = False  # whether `records` only restate other records
    hidden_metadata: tuple[str, ...] = ()  # keys that the tools do not show to a model
    attached_metadata: tuple[str, ...] = ()  # keys whose text `context` shows with the record
    metadata_hook: str | None = None  # (metadata) -> what the tools show of it
    write_hooks: str | None = None  # a module; `store` is a `TenantStore`
    context_hook: str | None = None  # (operations, search) -> Steps[context.packing.Section]
    links_hook: str | None = None  # (store, with extracted ones) -> Steps[Links], to follow

    def owns(self, id: str) -> bool:
        return any(id.startswith(each.prefix) for each in self.records)


class Registry:
    """The kinds of memory, in the order in which they were registered."""

    def __init__(self) -> None:
        self._kinds: list[Kind] = []
        self.record_kinds: frozenset[str] = frozenset()  # every reserved `kind` of record
        self.summary_prefixes: tuple[str, ...] = ()  # of the ids of records that restate others

    def __iter__(self) -> Iterator[Kind]:
        return iter(self._kinds)

    def register(self, kind: Kind) -> Callable[[T], T]:
        """Add a kind. As a decorator, it keeps the entry next to the kind's public accessor."""
        self._kinds.append(kind)
        self.record_kinds |= {each.kind for each in kind.records}
        if kind.summarises:
            self.summary_prefixes += tuple(each.prefix for each in kind.records)
        return lambda accessor: accessor

    def readable_metadata(self, id: str, metadata: dict[str, Any]) -> dict[str, Any]:
        """A record's metadata without the vectors and hashes that its kind stores there."""
        for kind in self:
            if kind.owns(id):
                metadata = {k: v for k, v in metadata.items() if k not in kind.hidden_metadata}
                if kind.metadata_hook:
                    metadata = load_hook(kind.metadata_hook)(metadata)
        return metadata


@cache
def load_hook(name: str) -> Any:
    with delaying_forks():
        return resolve_name(name)


@dataclass(frozen=True, kw_only=True)
class KindSettings:
    """The base of each kind's settings, which `Memory(kind_settings=[...])` takes.

    A field annotated as `Annotated[type, check]` is validated by `check(name, value)`.
    """

    def __post_init__(self) -> None:
        for field in fields(self):
            for check in getattr(field.type, "__metadata__", ()):
                check(field.name, getattr(self, field.name))
