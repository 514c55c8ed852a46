"""The names that a tenant's records use, and the kinds of pass that its store can run."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import cast

import xxhash

from planner.checks import refusal
from planner.lazy import lazy
from planner.name_sets import ActorSet, FoldedName, GrowingSet
from planner.roles import Roles, roles_among
from planner.text.names import plain_words


class PassKind(StrEnum):
    """The sort of query that a pass makes. Every kind obeys the pass's tenant, filter and limit."""

    TEXT = "text"  # best word matches for `query`
    VECTOR = "vector"  # nearest in meaning to `query`
    NEWEST = "newest"  # latest first
    OLDEST = "oldest"  # earliest first
    TITLE = "title"  # records whose title's key is among `targets`
    NEIGHBOURS = "neighbours"  # the records `targets`, and `reach` to each side in their threads


@dataclass(frozen=True, kw_only=True)
class Catalog:
    """A plan names only these actors and threads, and uses only these kinds of pass."""

    actors: Collection[str] = frozenset()
    threads: Collection[str] = frozenset()
    kinds: Collection[str] = frozenset()  # of its records
    passes: Collection[PassKind | str] = frozenset({PassKind.TEXT, PassKind.VECTOR})

    def __post_init__(self) -> None:
        for name in ("actors", "threads", "kinds", "passes"):
            value = _check_names(name, getattr(self, name))
            if not isinstance(value, ActorSet if name == "actors" else GrowingSet):
                object.__setattr__(self, name, (ActorSet if name == "actors" else frozenset)(value))
        kinds = set(self.passes)
        if not kinds <= set(PassKind) or not kinds & {PassKind.TEXT, PassKind.VECTOR}:
            expected = f"among {', '.join(PassKind)}, and include text or vector"
            raise refusal("passes", expected, sorted(kinds))

    def extended(self, *, actors: Iterable[str] = (), threads: Iterable[str] = ()) -> "Catalog":
        """This catalog with more names. Much cheaper than building a new one."""
        return replace(
            self,
            actors=self._actors.extended(_check_names("actors", actors)),
            threads=GrowingSet.of(self.threads, _check_names("threads", threads)),
        )

    def without(self, kind: PassKind) -> "Catalog":
        """This catalog without text or vector passes, unless that would leave neither."""
        both = PassKind.TEXT in self.passes and PassKind.VECTOR in self.passes
        return self._without[kind] if both else self

    @lazy
    def _without(self) -> dict[PassKind, "Catalog"]:
        kinds = (PassKind.TEXT, PassKind.VECTOR)
        return {kind: replace(self, passes=set(self.passes) - {kind}) for kind in kinds}

    @lazy
    def digest(self) -> str:
        """A hash of what ranking depends on. That excludes the threads, which can be very many."""
        names = [sorted(self.actors), sorted(map(str, self.passes))]
        return xxhash.xxh3_128_hexdigest(ascii(names).encode())

    @lazy
    def actors_by_name(self) -> Mapping[FoldedName, tuple[str, ...]]:
        """Actors under their folded full names, and under first names that only one of them has."""
        return self._actors.tables.by_name

    @lazy
    def first_names(self) -> frozenset[str]:
        return self._actors.first_names

    @property
    def roles(self) -> Roles:
        return self._actors.roles

    def askers(self, name: str | None) -> tuple[str, ...]:
        """The actors who are "I" in a question: those with this name, or else the chat's user."""
        if name is None:
            return self.roles.users
        if name in self.actors:
            return (name,)
        if named := self.actors_named(plain_words(name)):
            return named
        # A name that no record bears is that of "user", unless other people share the memory.
        is_alone = len(self.actors) == sum(map(len, self.roles))
        return (is_alone and roles_among(self.roles.users).users) or (name,)

    def actors_named(self, key: str) -> tuple[str, ...]:
        """The actors whose name has `key` as its `plain_words`."""
        by_name, _, by_key = self._actors.tables
        if key not in by_key:
            return ()
        # "Jean-Luc" and "Jean Luc" share a key. The choice must not depend on which came first.
        found = [(len(name) > 1, by_name[name]) for name in by_key[key] if name in by_name]
        return max(found)[1] if found else ()

    @property
    def _actors(self) -> ActorSet:
        return cast(ActorSet, self.actors)


def useful_passes(vectors: object, titles: object, threads: object) -> set[PassKind]:
    """Every kind of pass that could find something in a tenant that has, or lacks, these."""
    needs = {PassKind.VECTOR: vectors, PassKind.TITLE: titles, PassKind.NEIGHBOURS: threads}
    return {kind for kind in PassKind if needs.get(kind, True)}


def _check_names(name: str, value: Iterable[str]) -> Iterable[str]:
    if isinstance(value, str):
        raise refusal(name, "a collection of names", value)
    return value
