"""Finds what the names in a question are linked to."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from planner.text.names import plain_words
from planner.text.tokenizer import terms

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

    @property
    def source(self) -> str:
        return plain_words(self.path[0])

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
        self._shares = {name: _shares(linked) for name, linked in sizes.items()}

    def follow(self, question: str) -> tuple[Association, ...]:
        """The names that are most strongly linked to those in the question."""
        if not self._shares:
            return ()
        starts = {name: _FADING if name == "i" else 1.0 for name in self._named_in(question)}
        # Twice as wide as what is kept, since some links lead back.
        ways = self._walk(starts, _DEPTH, 2 * _MOST_FOLLOWED)
        return tuple(islice((way for way in ways if terms(way.key)), _MOST_FOLLOWED))

    def around(self, name: str, depth: int) -> list[Association]:
        """Every name within `depth` links."""
        key = _key_of(name)
        return self._walk({key: 1.0}, depth, None) if key in self._shares else []

    def _walk(self, starts: dict[str, float], depth: int, width: int | None) -> list[Association]:
        """The strongest path to each name that it reaches, strongest first."""
        reached = {name: Association((self._spellings[name],), starts[name]) for name in starts}
        found: dict[str, Association] = {}
        for step in range(depth):
            further = {}
            for name, (path, strength) in reached.items():
                for other, share in self._shares[name][:width]:
                    left = strength * share * (_FADING if step else 1)
                    if other not in starts and (other not in found or found[other].strength < left):
                        way = Association((*path, self._spellings[other]), left)
                        found[other] = further[other] = way
            if not (reached := further):
                break
        return sorted(found.values(), key=lambda way: (-way.strength, way.path[-1]))

    def _key(self, name: str) -> str:
        self._spellings.setdefault(key := _key_of(name), name)
        return key

    def _named_in(self, question: str) -> Iterator[str]:
        """Longest first, so that "Ana Silva" does not also name an "Ana"."""
        words, at = plain_words(question).split(), 0
        while at < len(words):
            for end in range(min(at + _LONGEST_NAME, len(words)), at, -1):
                name = " ".join(words[at:end])
                if (name := _ASKER_WORDS.get(name, name)) in self._shares:
                    yield name
                    at = end - 1
                    break
            at += 1


def _key_of(name: str) -> str:
    """An id like "project_atlas" is asked about as "Project Atlas". One of no words is itself."""
    return plain_words(name) or name


def _shares(linked: dict[str, float]) -> list[tuple[str, float]]:
    """Largest first. Weights beyond 1 count as shares of the largest."""
    scale = max(1, *linked.values())
    return [(name, linked[name] / scale) for name in sorted(linked, key=lambda n: (-linked[n], n))]
