"""Tells whether a record involves an actor."""

import re
from functools import lru_cache

from executors.found import Entry
from planner.english import word_set
from planner.text import fold, tokens

_GREETINGS = word_set("hey hi hello thanks you dear wow oh yo yeah congrats")
_LOOK_BACK = 12  # characters; enough for the longest greeting


def involves(entry: Entry, actors: tuple[str, ...]) -> bool:
    """Whether one of the actors said it or is spoken of. Being spoken to does not count."""
    if entry.actor in actors:
        return True
    text = fold(entry.text)
    for match in _first_names(actors).finditer(text):
        before = text[max(match.start() - _LOOK_BACK, 0) : match.start()].split()
        if not before or not (before[-1].endswith(",") or before[-1] in _GREETINGS):
            return True
    return False


@lru_cache(maxsize=256)
def _first_names(actors: tuple[str, ...]) -> re.Pattern[str]:
    names = "|".join(re.escape(word) for actor in actors for word in tokens(actor)[:1])
    return re.compile(rf"\b(?:{names})(?![\w,!?])")
