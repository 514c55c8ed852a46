"""A tenant's edges in memory. A patch updates them in time proportional to what it changes."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

from executors.forking import fork_safe_lock
from planner.question.links import ASKER, Link, Links
from retrieval.grammar.edges import Edge, EdgeKind, Key, Pattern, PatternIndex
from retrieval.grammar.edits import Edit
from retrieval.kinds.graph.mentions import MentionChanges, Mentions
from retrieval.kinds.graph.patches import WeightChanges, changes

_OBSERVERS_OWN = (EdgeKind.SELF_TO_AGENT, EdgeKind.SELF_TO_OBJECT)


class _Weight(NamedTuple):
    value: float
    extracted: bool


class EdgeIndex:
    """Threads may share it. The links and the pattern index are built when first needed.

    An edge has the weight that patches gave it, or else the one that follows from its mentions.
    """

    def __init__(self) -> None:
        self.revisions: dict[Key | str, int] = {}  # of the state rows: by edge, or by record id
        self._patched: dict[Key, float] = {}
        self._mentions = Mentions()
        self._weights: dict[Key, _Weight] = {}
        self._patterns: PatternIndex | None = None
        self._links: dict[bool, Links] = {}  # by whether they include extracted edges
        self._lock = fork_safe_lock()

    def edges(self, pattern: Pattern) -> list[Edge]:
        with self._lock:
            return list(map(self._edge, sorted(self._matching(pattern))))

    def weights(self) -> dict[Key, float]:
        with self._lock:
            return {key: self._weights[key].value for key in sorted(self._weights)}

    def records(self) -> list[str]:
        """The ids of the records whose names were extracted."""
        with self._lock:
            return list(self._mentions.by_record)

    def read_as(self, id: str) -> str | None:
        """The fingerprint that a record had when its names were extracted."""
        with self._lock:
            mention = self._mentions.by_record.get(id)
        return mention.fingerprint if mention else None

    def links(self, extracted: bool = True) -> Links:
        """With or without the extracted edges: the same object each time, kept current."""
        with self._lock:
            if extracted not in self._links:
                keys = self._weights if extracted else self._patched
                self._links[extracted] = Links(
                    _links_of(keys, self._weights, extracted), fork_safe_lock()
                )
            return self._links[extracted]

    def changes(self, edits: Sequence[Edit]) -> WeightChanges:
        def matching(pattern: Pattern) -> Iterable[Key]:
            return filter(self._patched.__contains__, self._matching(pattern))

        with self._lock:
            return changes(edits, self._patched, matching)

    def changes_to(self, weights: Mapping[Key, float]) -> WeightChanges:
        """An extracted edge that has its weight already is left to follow its records."""
        with self._lock:
            patched = {k: w for k, w in weights.items() if w != self._mentions.weight(k)}
            keys = self._patched.keys() | patched.keys()
            return {k: patched.get(k) for k in keys if patched.get(k) != self._patched.get(k)}

    def update(
        self, weights: WeightChanges, mentions: MentionChanges, revision: Callable[[Key | str], int]
    ) -> None:
        rows: list[tuple[Key | str, object]] = [*weights.items(), *mentions.items()]
        with self._lock:
            for name, value in rows:
                if value is None:
                    del self.revisions[name]
                else:
                    self.revisions[name] = revision(name)
            for key, weight in weights.items():
                if weight is None:
                    del self._patched[key]
                else:
                    self._patched[key] = weight
            touched = {*weights, *self._mentions.update(mentions)}
            new = {key: self._weight(key) for key in touched}
            self._reweigh({key: new[key] for key in new if new[key] != self._weights.get(key)})

    def _weight(self, key: Key) -> _Weight | None:
        value = self._patched.get(key, self._mentions.weight(key))
        return None if value is None else _Weight(value, extracted=key not in self._patched)

    def _reweigh(self, changed: Mapping[Key, _Weight | None]) -> None:
        for extracted, links in self._links.items():
            removed = _links_of(changed, self._weights, extracted)
            links.update(removed, _links_of(changed, changed, extracted))
        for key, weight in changed.items():
            if weight is None:
                del self._weights[key]
                if self._patterns:
                    self._patterns.remove(key)
            else:
                if self._patterns and key not in self._weights:
                    self._patterns.add(key)
                self._weights[key] = weight

    def _edge(self, key: Key) -> Edge:
        edge = Edge(key.kind, self._weights[key].value, **key.slots)
        edge.sources = tuple(sorted(self._mentions.sources.get(key, ())))
        return edge

    def _matching(self, pattern: Pattern) -> Iterable[Key]:
        if self._patterns is None:
            self._patterns = PatternIndex(self._weights)
        return self._patterns.matching(pattern)


def _links_of(
    keys: Iterable[Key], weights: Mapping[Key, _Weight | None], extracted: bool
) -> Iterator[Link]:
    """A link for each pair of names in an edge. Keys that have no weight are skipped."""
    for key in keys:
        if (weight := weights.get(key)) is not None and (extracted or not weight.extracted):
            pairs = list(combinations(key.names, 2))
            if key.kind in _OBSERVERS_OWN:  # the subject is the observer, whom questions call "I"
                pairs.append((ASKER, key.names[-1]))
            for number, (one, other) in enumerate(pairs):
                yield Link(one, other, weight.value, (key, number), weight.extracted)
