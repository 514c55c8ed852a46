"""A small chart parser: finds every reading of every span of tokens, from a table of rules."""

from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from typing import NamedTuple

# No phrase is longer. The bound is what keeps parsing linear under rules that nest.
_MOST_TOKENS = 24

IMPOSSIBLE = object()
"""The value of words that look like a time but are not a real one, such as "February 30".

A phrase that contains them is impossible too, so that no fragment is mistaken for the whole.
"""

SemanticAction = Callable[..., object]
Edges = dict[tuple[str, int], object]
"""The readings that start at one token: a value for each symbol and end index."""


class Rule(NamedTuple):
    """Read the tokens that match `pattern` as `symbol`.

    A pattern is a sequence of slots. A slot lists alternatives with "|": either symbols in
    capitals, or plain words, which a final "?" makes optional. `meaning` gets now and the value of
    each symbol. It returns the new value, or None to decline.
    """

    symbol: str
    pattern: str
    meaning: SemanticAction


class _Node:
    """A node of the trie of patterns."""

    __slots__ = ("children", "next", "rules")

    def __init__(self) -> None:
        self.children: dict[str, _Node] = {}
        self.next: dict[str, list[_Node]] = {}
        self.rules: list[Rule] = []

    def child(self, slot: str) -> "_Node":
        if slot not in self.children:
            self.children[slot] = _Node()
            for alternative in slot.split("|"):
                self.next.setdefault(alternative, []).append(self.children[slot])
        return self.children[slot]


class Parser:
    """If two rules give the same tokens the same symbol, the first to match wins."""

    def __init__(self, rules: Iterable[Rule]) -> None:
        self._root = _Node()
        self.words: set[str] = set()  # every word and symbol that a pattern names
        for rule in rules:
            nodes = [self._root]
            for slot in rule.pattern.split():
                self.words.update(slot.removesuffix("?").split("|"))
                reached = [node.child(slot.removesuffix("?")) for node in nodes]
                nodes = nodes + reached if slot.endswith("?") else reached
            for node in nodes:
                node.rules.append(rule)

    def parse(
        self, words: list[str], readings: Mapping[int, Mapping[str, object]], now: datetime
    ) -> dict[int, Edges]:
        """The edges at each index that has any.

        `readings` says what single tokens can mean. A reading starts only at one of its indexes.
        """
        chart: dict[int, Edges] = {}
        starts = self._root.next

        def follow(node: _Node, index: int, values: tuple[object, ...]) -> None:
            if index - start > _MOST_TOKENS:
                return
            for rule in node.rules:
                key = rule.symbol, index
                if key not in edges and (value := _apply(rule, now, values)) is not None:
                    edges[key] = value
                    for child in starts.get(rule.symbol, ()):
                        follow(child, index, (value,))
            if not (ahead := node.next):
                return
            for child in ahead.get(words[index], ()):
                follow(child, index + 1, values)
            if index in chart:
                for (symbol, end), value in chart[index].items():
                    if symbol in ahead:
                        for child in ahead[symbol]:
                            follow(child, end, (*values, value))

        # Right to left, so that the edges after a token are complete when it is reached.
        for start in sorted(readings, reverse=True):
            own = readings[start]
            if not own and words[start] not in starts:
                continue
            edges: Edges = {(symbol, start + 1): value for symbol, value in own.items()}
            for node in starts.get(words[start], ()):
                follow(node, start + 1, ())
            for symbol, value in own.items():
                for node in starts.get(symbol, ()):
                    follow(node, start + 1, (value,))
            if edges:
                chart[start] = edges
        return chart


def _apply(rule: Rule, now: datetime, values: tuple[object, ...]) -> object:
    if IMPOSSIBLE in values:
        return IMPOSSIBLE
    try:
        return rule.meaning(now, *values)
    except (ValueError, OverflowError):
        return IMPOSSIBLE
