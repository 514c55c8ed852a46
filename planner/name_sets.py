"""Immutable sets of thread and actor names that are cheap to extend."""

from collections.abc import Iterable, Iterator, Set
from itertools import chain
from typing import Any, NamedTuple

from planner.lazy import lazy
from planner.roles import Roles, deciding_roles, roles_among
from planner.text.names import plain_words
from planner.text.tokenizer import tokens

FoldedName = tuple[str, ...]  # a name's folded words


class GrowingSet(Set[str]):
    """A large frozenset, shared between versions, plus a small one of the latest additions."""

    def __init__(self, shared: frozenset[str], latest: frozenset[str]) -> None:
        self._shared, self._latest = shared, latest

    @classmethod
    def of(cls, names: Iterable[str], added: Iterable[str]) -> Set[str]:
        """`names` plus `added`. A new name costs about the square root of the set's size."""
        old = names if isinstance(names, GrowingSet) else cls(frozenset(names), frozenset())
        shared, latest = old._shared, old._latest | (frozenset(added) - old._shared)
        return shared | latest if len(latest) ** 2 > len(shared) else cls(shared, latest)

    @classmethod
    def _from_iterable(cls, names: Iterable[Any]) -> frozenset[Any]:
        return frozenset(names)  # `Set` builds the results of &, | and - with this

    def __getattr__(self, name: str) -> Any:
        """The methods of frozenset, such as `union`, which `Set` does not supply."""
        if name.startswith("_"):  # copy, pickle and debuggers probe for such names
            raise AttributeError(name)
        return getattr(frozenset(self), name)

    def __contains__(self, name: object) -> bool:
        return name in self._shared or name in self._latest

    def __iter__(self) -> Iterator[str]:
        return chain(self._shared, self._latest)

    def __len__(self) -> int:
        return len(self._shared) + len(self._latest)

    def __hash__(self) -> int:
        return hash(frozenset(self))

    def __repr__(self) -> str:
        return repr(frozenset(self))


class ActorTables(NamedTuple):
    """The tables that find actors from the words of a question."""

    by_name: dict[FoldedName, tuple[str, ...]]  # full names, and first names that are unique
    by_first_name: dict[str, FoldedName]  # the full name, or () where several share it
    by_key: dict[str, tuple[FoldedName, ...]]  # names under their `plain_words`

    def extended(self, actors: Iterable[str]) -> "ActorTables":
        tables = ActorTables(self.by_name.copy(), self.by_first_name.copy(), self.by_key.copy())
        by_name, by_first_name, by_key = tables
        for actor in sorted(actors):
            if not (name := tuple(tokens(actor))):
                continue
            first = name[:1]
            owner = by_first_name.setdefault(name[0], name)
            if owner != name:  # the first name is shared, and no longer stands for a longer name
                by_first_name[name[0]] = ()
                if len(owner) > 1:
                    del by_name[first]
            by_name[name] = tuple(sorted((*by_name.get(name, ()), actor)))
            if owner == name:
                by_name[first] = by_name[name]
            for each in (first, name):
                if each not in (known := by_key.get(key := plain_words(" ".join(each)), ())):
                    by_key[key] = (*known, each)
        return tables


class ActorSet(frozenset[str]):
    """Actors with their look-up tables, which every catalog that holds this set shares."""

    @lazy
    def tables(self) -> ActorTables:
        return ActorTables({}, {}, {}).extended(self)

    @lazy
    def first_names(self) -> frozenset[str]:
        return frozenset(self.tables.by_first_name)

    @lazy
    def roles(self) -> Roles:
        return roles_among(self._deciding_roles)

    @lazy
    def _deciding_roles(self) -> list[str]:
        return deciding_roles(self)

    def extended(self, actors: Iterable[str]) -> "ActorSet":
        """Only the new names are analysed; the tables of the others are copied."""
        if not (new := frozenset(actors) - self):
            return self
        grown = ActorSet(self | new)
        if "tables" in vars(self):
            grown.tables = self.tables.extended(new)
        if "_deciding_roles" in vars(self):
            grown._deciding_roles = deciding_roles([*self._deciding_roles, *new])
        return grown

    def __repr__(self) -> str:
        return repr(frozenset(self))
