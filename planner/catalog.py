"""What a store holds and can do, as far as planning needs to know."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property

import xxhash

from planner.checks import refusal
from planner.text.names import plain_words
from planner.text.tokenizer import tokens


class PassKind(StrEnum):
    """What a pass asks of a store. Every kind obeys the pass's tenant, filter and limit."""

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
            if isinstance(value := getattr(self, name), str):
                raise refusal(name, "a collection of names", value)
            object.__setattr__(self, name, frozenset(value))
        kinds = set(self.passes)
        if not kinds <= set(PassKind) or not kinds & {PassKind.TEXT, PassKind.VECTOR}:
            expected = f"among {', '.join(PassKind)}, and include text or vector"
            raise refusal("passes", expected, sorted(kinds))

    def without(self, kind: PassKind) -> "Catalog":
        """Without text or vector passes, unless they are the only ones of the two."""
        both = PassKind.TEXT in self.passes and PassKind.VECTOR in self.passes
        return self._lacking[kind] if both else self

    @cached_property
    def _lacking(self) -> dict[PassKind, "Catalog"]:
        kinds = (PassKind.TEXT, PassKind.VECTOR)
        return {kind: replace(self, passes=set(self.passes) - {kind}) for kind in kinds}

    @cached_property
    def digest(self) -> str:
        """Of all that can matter after planning. Threads cannot, and there may be very many."""
        names = [sorted(self.actors), sorted(map(str, self.passes))]
        return xxhash.xxh3_128_hexdigest(ascii(names).encode())

    @cached_property
    def actors_by_name(self) -> Mapping[tuple[str, ...], tuple[str, ...]]:
        """Actors under their folded full names, and under first names that only one of them has."""
        found: dict[tuple[str, ...], tuple[str, ...]] = {}
        for actor in sorted(self.actors):
            if name := tuple(tokens(actor)):
                found[name] = (*found.get(name, ()), actor)
        bearers = Counter(name[0] for name in found)
        return {name[:1]: found[name] for name in found if bearers[name[0]] == 1} | found

    def actors_named(self, key: str) -> tuple[str, ...]:
        """`key` is a name's folded words, with spaces between them."""
        return self._actors_by_key.get(key, ())

    @cached_property
    def _actors_by_key(self) -> Mapping[str, tuple[str, ...]]:
        return {plain_words(" ".join(name)): each for name, each in self.actors_by_name.items()}

    @cached_property
    def first_names(self) -> frozenset[str]:
        return frozenset(name[0] for name in self.actors_by_name)
