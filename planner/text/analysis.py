"""A record's terms and traits, which stores compute once, on writing."""

import re
from enum import IntFlag
from typing import NamedTuple

from planner.text.english import BASE_FORMS, CHANGE_WORDS, NUMBER_WORDS, TIME_WORDS
from planner.text.names import title_key
from planner.text.spellings import other_terms
from planner.text.tokenizer import emoji, terms, token_terms, tokens

# Raise it with any change to what `analyse` returns: stores then analyse older records afresh.
ANALYSER_VERSION = 2


class Trait(IntFlag):
    """Features of a record's text that ranking uses. The values are stored."""

    ASKS = 1  # has a question mark anywhere
    ENDS_ASKING = 2
    TELLS_DEED = 4  # "I went", "we just bought"
    TELLS_TIME = 8
    TELLS_NAME = 16  # a capitalised word inside a sentence
    TELLS_NUMBER = 32
    TELLS_CHANGE = 64


_TRAIT_WORDS = (
    (Trait.TELLS_TIME, TIME_WORDS),
    (Trait.TELLS_NUMBER, NUMBER_WORDS),
    (Trait.TELLS_CHANGE, CHANGE_WORDS),
)
_PAST_FORMS = "|".join(("[a-z]+ed", "had", "was", "were", "been", "saw", "left", *BASE_FORMS))
_SINGLE_QUESTION = re.compile(r"(?:[^.!?？。]|[.!](?!\s))*+[?？]\s*")
_TRAIT_PATTERNS = (
    (Trait.ASKS, re.compile("[?？]")),
    (Trait.ENDS_ASKING, re.compile(r"[?？]\s*+$")),
    (Trait.TELLS_DEED, re.compile(rf"\b(?:[Ii]|[Ww]e)(?:['’]ve)? (?:\w+ )?(?:{_PAST_FORMS})\b")),
    # After a lower-case word, which leaves out the "Ana" of "Hi Ana" and "thanks, Ana".
    (Trait.TELLS_NAME, re.compile(r"\b[a-z]++ [\"“]?[A-Z]\w")),
    (Trait.TELLS_NUMBER, re.compile(r"\d")),
)


class Analysis(NamedTuple):
    terms: tuple[str, ...]  # of the title, then the text, then their other spellings
    traits: int
    title_key: str | None


def analyse(text: str, title: str | None = None) -> Analysis:
    folded = tokens(text)
    traits = {trait for trait, cues in _TRAIT_WORDS if not cues.isdisjoint(folded)}
    traits.update(trait for trait, pattern in _TRAIT_PATTERNS if pattern.search(text))
    own = [term for token in folded for term in token_terms(token)] + emoji(text)
    others = dict.fromkeys(other_terms(text, folded))
    if title:
        own = terms(title) + own
        others.update(dict.fromkeys(other_terms(title, tokens(title))))
    known = set(own) if others else ()
    return Analysis(
        (*own, *(term for term in others if term not in known)),
        sum(traits),
        (title_key(title) or None) if title else None,
    )


def only_asks(text: str) -> bool:
    """Whether the text is a single question, and so states nothing."""
    return _SINGLE_QUESTION.fullmatch(text) is not None
