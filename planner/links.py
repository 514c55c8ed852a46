"""Finds what the names in a question are linked to."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator
from operator import attrgetter
from typing import NamedTuple

from planner.names import plain_words
from planner.text import terms

ASKER = "I"  # the name of whoever asks

_ASKER_WORDS = {"me": "i", "my": "i"}
_DEPTH = 2
_MOST_FOLLOWED = 6
_LONGEST_NAME = 8  # words
# What is left of a path's strength after each step but the first. Since most questions say "I" in
# passing, the asker's own links start at this too.
_FADING = 0.5


class Association(NamedTuple):
    """A name that links lead to. Its strength is at most 1."""

    path: tuple[str, ...]  # from the name in the question
    strength: float

    @property
    def key(self) -> str:
        return plain_words(self.path[-1])

    def __str__(self) -> str:
        return " -> ".join(self.path)


class Links:
    """Weighted links between names. Each is followed both ways, by the size of its weight."""

    def __init__(self, links: Iterable[tuple[str, str, float]] = ()) -> None:
        self._spellings: dict[str, str] = {}
        sizes: defaultdict[str, dict[str, float]] = defaultdict(dict)
        for first, second, weight in links:
            one, other = self._key(first), self._key(second)
            if weight and one != other:
                size = max(abs(weight), sizes[one].get(other, 0))
                sizes[one][other] = sizes[other][one] = size
        self._strongest = {name: _strongest(linked) for name, linked in sizes.items()}

    def follow(self, question: str) -> tuple[Association, ...]:
        """The names that are most strongly linked to those in the question."""
        if not self._strongest:
            return ()
        reached = {
            name: Association((self._spellings[name],), _FADING if name == "i" else 1)
            for name in self._named_in(question)
        }
        found: dict[str, Association] = {}
        named = set(reached)
        for step in range(_DEPTH):
            further = {}
            for name, (path, strength) in reached.items():
                for other, share in self._strongest[name]:
                    way = Association(
                        (*path, self._spellings[other]), strength * share * _FADING**step
                    )
                    known = found.get(other)
                    if other not in named and (known is None or known.strength < way.strength):
                        found[other] = further[other] = way
            reached = further
        searchable = (way for name, way in found.items() if terms(name))
        return tuple(heapq.nlargest(_MOST_FOLLOWED, searchable, key=attrgetter("strength")))

    def _key(self, name: str) -> str:
        """Ids such as "project_atlas" are asked about as "Project Atlas"."""
        self._spellings.setdefault(key := plain_words(name), name)
        return key

    def _named_in(self, question: str) -> Iterator[str]:
        """Longest first, so that "Ana Silva" does not also name an "Ana"."""
        words, at = plain_words(question).split(), 0
        while at < len(words):
            for end in range(min(at + _LONGEST_NAME, len(words)), at, -1):
                name = " ".join(words[at:end])
                if (name := _ASKER_WORDS.get(name, name)) in self._strongest:
                    yield name
                    at = end - 1
                    break
            at += 1


def _strongest(linked: dict[str, float]) -> list[tuple[str, float]]:
    """Weights beyond 1 count as shares of the largest. Twice the number, as some lead back."""
    best = heapq.nsmallest(2 * _MOST_FOLLOWED, linked, key=lambda name: (-linked[name], name))
    return [(name, linked[name] / max(linked[best[0]], 1)) for name in best]
