"""Turns edges into links between names. Pure."""

from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import NamedTuple

from planner.question.links import ASKER
from retrieval.kinds.graph.grammar import EdgeKind, Key

_OBSERVERS_OWN = (EdgeKind.SELF_TO_AGENT, EdgeKind.SELF_TO_OBJECT)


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
