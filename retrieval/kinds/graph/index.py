"""A tenant's edges in memory. A patch updates them in time proportional to what it changes."""

import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations

from planner.question.links import ASKER, Link, Links
from retrieval.kinds.graph.grammar import Edge, EdgeKind, Key, Pattern, PatternIndex
from retrieval.kinds.graph.patches import Edit, WeightChanges, changes

_OBSERVERS_OWN = (EdgeKind.SELF_TO_AGENT, EdgeKind.SELF_TO_OBJECT)


class EdgeIndex:
    """Threads may share it. The links and the pattern index are built when first needed."""

    def __init__(self, weights: dict[Key, float], revisions: dict[Key, int]) -> None:
        self._weights = weights
        self.revisions = revisions  # of the edges' state rows
        self._patterns: PatternIndex | None = None
        self._links: Links | None = None
        self._lock = threading.Lock()

    def edges(self, pattern: Pattern) -> list[Edge]:
        with self._lock:
            keys = sorted(self._matching(pattern))
            return [Edge(key.kind, self._weights[key], **key.slots) for key in keys]

    def links(self) -> Links:
        """The same object each time, which `update` keeps current."""
        with self._lock:
            if self._links is None:
                self._links = Links(_links_of(self._weights, self._weights))
            return self._links

    def changes(self, edits: Sequence[Edit]) -> WeightChanges:
        with self._lock:
            return changes(edits, self._weights, self._matching)

    def update(self, changed: WeightChanges, revision: int) -> None:
        with self._lock:
            if self._links:
                self._links.update(_links_of(changed, self._weights), _links_of(changed, changed))
            for key, weight in changed.items():
                if weight is None:
                    del self._weights[key], self.revisions[key]
                    if self._patterns:
                        self._patterns.remove(key)
                else:
                    if self._patterns and key not in self._weights:
                        self._patterns.add(key)
                    self._weights[key], self.revisions[key] = weight, revision

    def _matching(self, pattern: Pattern) -> Iterable[Key]:
        if self._patterns is None:
            self._patterns = PatternIndex(self._weights)
        return self._patterns.matching(pattern)


def _links_of(keys: Iterable[Key], weights: Mapping[Key, float | None]) -> Iterator[Link]:
    """A link for each pair of names in an edge. Keys that have no weight are skipped."""
    for key in keys:
        if (weight := weights.get(key)) is not None:
            pairs = list(combinations(key.names, 2))
            if key.kind in _OBSERVERS_OWN:  # the subject is the observer, whom questions call "I"
                pairs.append((ASKER, key.names[-1]))
            for number, (one, other) in enumerate(pairs):
                yield Link(one, other, weight, (key, number))
