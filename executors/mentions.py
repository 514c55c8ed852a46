"""Tells whether a text speaks of an actor."""

import re
from functools import lru_cache

from executors.text_cache import cached_by_text
from planner.text.english import word_set
from planner.text.tokenizer import fold, token_terms, tokens

_GREETINGS = word_set("hey hi hello thanks you dear wow oh yo yeah congrats")
_LOOK_BACK = 12  # characters; enough for the longest greeting
_SELF = re.compile(r"\b(?:i(?!\.e)|my|mine|myself)\b|^(?:the )?user\b", re.IGNORECASE)


@cached_by_text
def is_spoken_of(text: str, actors: tuple[str, ...]) -> bool:
    """Being spoken to, as in "thanks, Ana", does not count."""
    folded = text.lower() if "".join(actors).isascii() else fold(text)
    for match in _name_pattern(actors).finditer(folded):
        lead_in = folded[max(match.start() - _LOOK_BACK, 0) : match.start()]
        last = lead_in.split()[-1:]
        if not (lead_in[-1:].isalnum() or (last and (last[0][-1] == "," or last[0] in _GREETINGS))):
            return True
    return False


@cached_by_text
def speaks_of_self(text: str) -> bool:
    """As "I live" does, and an agent's note "The user lives". "We" may be the whole team."""
    return bool(_SELF.search(text))


@lru_cache(maxsize=256)
def name_terms(actors: tuple[str, ...]) -> list[str]:
    """A text that speaks of the actors holds one of these. Empty if a name has none, as "Will"."""
    terms = [token_terms(name) for name in _first_names(actors)]
    return [each[0] for each in terms] if all(terms) else []


@lru_cache(maxsize=256)
def _name_pattern(actors: tuple[str, ...]) -> re.Pattern[str]:
    # No \b in front: a pattern that starts with its literal is searched for far faster.
    names = "|".join(map(re.escape, _first_names(actors)))
    return re.compile(rf"(?:{names or '(?!)'})(?![\w,!?])")


def _first_names(actors: tuple[str, ...]) -> list[str]:
    return [word for actor in actors for word in tokens(actor)[:1]]
