"""Turns edges into links between names, and walks them as the hop does. Pure."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import NamedTuple

from planner.links import ASKER
from planner.names import plain_words
from retrieval.kinds.graph.grammar import EdgeKind, Key

_OBSERVERS_OWN = (EdgeKind.SELF_TO_AGENT, EdgeKind.SELF_TO_OBJECT)
_FADING = 0.5  # what is left of a path's strength after each step but the first


class Neighbour(NamedTuple):
    """A name, and the strongest path to it. Its strength is at most 1."""

    name: str
    strength: float
    path: tuple[str, ...]  # with both its ends


def joined(weights: Mapping[Key, float]) -> Iterator[tuple[str, str, float]]:
    """Each pair of names that an edge joins. A valence edge has too few names to join any."""
    for key, weight in sorted(weights.items()):
        for one, other in combinations(key.names, 2):
            yield one, other, weight
        if key.kind in _OBSERVERS_OWN:  # the subject is the observer, whom questions call "I"
            yield ASKER, key.names[-1], weight


class Network:
    """Every link, where the planner's `Links` keeps the few that a search has time to follow."""

    def __init__(self, weights: Mapping[Key, float]) -> None:
        self._spellings: dict[str, str] = {}
        sizes: defaultdict[str, dict[str, float]] = defaultdict(dict)
        for first, second, weight in joined(weights):
            one, other = plain_words(first), plain_words(second)
            self._spellings.setdefault(one, first)
            self._spellings.setdefault(other, second)
            if weight and one != other:
                sizes[one][other] = sizes[other][one] = max(abs(weight), sizes[one].get(other, 0))
        self._sizes = dict(sizes)

    def around(self, name: str, depth: int) -> list[Neighbour]:
        start = plain_words(name)
        if start not in self._sizes:
            return []
        spelt = self._spellings[start]
        found = {start: Neighbour(spelt, 1.0, (spelt,))}
        reached = found.copy()
        for step in range(depth):
            further = {}
            for key, (_, strength, path) in reached.items():
                scale = max(1.0, *self._sizes[key].values())
                for other, size in self._sizes[key].items():
                    left = strength * (size / scale) * (_FADING if step else 1)
                    if other not in found or found[other].strength < left:
                        spelt = self._spellings[other]
                        found[other] = further[other] = Neighbour(spelt, left, (*path, spelt))
            if not (reached := further):
                break
        del found[start]
        return sorted(found.values(), key=lambda each: (-each.strength, each.name))
