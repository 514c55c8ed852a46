"""Tells whether a text speaks of an actor."""

import re
from functools import lru_cache

from executors.text_cache import remembering
from planner.text.english import word_set
from planner.text.tokenizer import fold, tokens

_GREETINGS = word_set("hey hi hello thanks you dear wow oh yo yeah congrats")
_LOOK_BACK = 12  # characters; enough for the longest greeting


@remembering(1024)  # each round asks again
def spoken_of(text: str, actors: tuple[str, ...]) -> bool:
    """Being spoken to, as in "thanks, Ana", does not count."""
    folded = text.lower() if "".join(actors).isascii() else fold(text)
    for match in _first_names(actors).finditer(folded):
        lead_in = folded[max(match.start() - _LOOK_BACK, 0) : match.start()]
        last = lead_in.split()[-1:]
        if not (lead_in[-1:].isalnum() or (last and (last[0][-1] == "," or last[0] in _GREETINGS))):
            return True
    return False


@lru_cache(maxsize=256)
def _first_names(actors: tuple[str, ...]) -> re.Pattern[str]:
    # No \b in front: a pattern that starts with its literal is searched for far faster.
    names = "|".join(re.escape(word) for actor in actors for word in tokens(actor)[:1])
    return re.compile(rf"(?:{names or '(?!)'})(?![\w,!?])")
