"""Tells when a later standing statement repeats, replaces or takes back an earlier one. Pure."""

from collections.abc import Iterable

from planner.facts.standing import Statement
from planner.text.tokenizer import terms

# "I no longer drink coffee" takes back "I love coffee".
_PLAIN_VERBS = frozenset(
    terms("like love enjoy prefer adore hate dislike stand fan eat drink use play own got")
)
_ALLERGY = frozenset(terms("allergic allergy intolerant"))


class LaterStatements:
    """Add a speaker's statements from the newest to the oldest, asking about each one first."""

    def __init__(self) -> None:
        self._said: set[tuple[frozenset[str], bool]] = set()
        self._gists: set[tuple[frozenset[str], bool]] = set()
        self._slots: set[str] = set()
        self._updated_verbs: set[str | None] = set()
        self._ceased: dict[str, set[frozenset[str]]] = {}  # each under one of its terms

    def add(self, statements: Iterable[Statement]) -> None:
        for each in statements:
            self._slots |= each.slots
            if each.verb and each.is_update:
                self._updated_verbs.add(each.verb)
            if each.terms:
                self._said.add((each.terms, each.affirms))
            if gist := each.terms - _PLAIN_VERBS:
                self._gists.add((gist, each.affirms))
                if each.is_update and not each.affirms:
                    self._ceased.setdefault(min(gist), set()).add(each.terms)

    def outdate(self, earlier: Statement) -> bool:
        return (
            (earlier.terms, earlier.affirms) in self._said
            or (earlier.terms - _PLAIN_VERBS, not earlier.affirms) in self._gists
            or not self._slots.isdisjoint(earlier.slots)
            or earlier.verb in self._updated_verbs
            or (earlier.affirms and self._has_ceased(earlier.terms))
        )

    def _has_ceased(self, held: frozenset[str]) -> bool:
        """Quitting Acme ends "I work at Acme", but giving up nuts does not end an allergy."""
        ceased = (each for term in held for each in self._ceased.get(term, ()))
        return any(held & _ALLERGY <= each <= held for each in ceased)
