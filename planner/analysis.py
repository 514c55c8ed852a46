"""What search needs to know of a record's words. Stores compute it once, when they write."""

from enum import IntFlag
from typing import NamedTuple

from planner.english import CHANGE_WORDS, FIRST_PERSON, SECOND_PERSON, TIME_WORDS
from planner.names import title_key
from planner.text import terms, token_terms, tokens

# Raise it with any change to what `analyse` returns: stores then analyse older records afresh.
ANALYSER_VERSION = 1


class Trait(IntFlag):
    ASKS = 1
    FIRST_PERSON = 2
    SECOND_PERSON = 4
    TELLS_TIME = 8
    TELLS_CHANGE = 16


_TRAIT_WORDS = (
    (Trait.FIRST_PERSON, FIRST_PERSON),
    (Trait.SECOND_PERSON, SECOND_PERSON),
    (Trait.TELLS_TIME, TIME_WORDS),
    (Trait.TELLS_CHANGE, CHANGE_WORDS),
)


class Analysis(NamedTuple):
    terms: tuple[str, ...]  # of the title, then the text
    traits: int
    title_key: str | None


def analyse(text: str, title: str | None = None) -> Analysis:
    folded = tokens(text)
    present = {token.partition("'")[0] for token in folded}
    traits = sum(int(trait) for trait, cues in _TRAIT_WORDS if not cues.isdisjoint(present))
    if "?" in text or "？" in text:
        traits += Trait.ASKS
    return Analysis(
        (*terms(title or ""), *(term for token in folded for term in token_terms(token))),
        traits,
        (title_key(title) or None) if title else None,
    )
