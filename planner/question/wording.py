"""Regular expressions that match whole words of a question."""

import re
from collections.abc import Iterable

_INNERMOST_GROUP = re.compile(r"(?<![^ |])\(\?:([a-z|]+)\)(?![^ |])|\([^()]*\)|\[[^]]*\]")
_PLAIN_WORDS = re.compile(r"[a-z/]+")


def wording(pattern: str) -> re.Pattern[str]:
    """Compile a pattern to search a `line_of` words with. "_" is any word, and "^" the start."""
    spaced = pattern.replace("_", r"[^ ]+")
    return re.compile(f"^ ({spaced[1:]}) " if spaced.startswith("^") else f" ({spaced}) ")


def line_of(folded_words: Iterable[str]) -> str:
    return f" {' '.join(folded_words)} "


def trigger_words(pattern: str) -> set[str]:
    """Words of which every line that matches `wording(pattern)` has one in `line.split(" ")`.

    Each alternative gives its longest required word, as the one least likely to occur. An
    alternative that requires none gives the empty word, with which every line starts.
    """
    flat, groups = pattern.removeprefix("^"), 1
    while groups:  # "(?:a|b)" becomes "a/b", and any other group "*"
        flat, groups = _INNERMOST_GROUP.subn(lambda m: (m[1] or "*").replace("|", "/"), flat)
    triggers: set[str] = set()
    for alternative in flat.split("|"):
        required = [slot.split("/") for slot in alternative.split() if _PLAIN_WORDS.fullmatch(slot)]
        triggers.update(max(reversed(required), key=lambda s: min(map(len, s)), default=[""]))
    return triggers
