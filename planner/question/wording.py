"""Regular expressions that match whole words of a question."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from planner.text.english import BASE_FORMS

_INNERMOST_GROUP = re.compile(r"(?<![^ |])\(\?:([a-z|]+)\)(?![^ |])|\([^()]*\)|\[[^]]*\]")
_PLAIN_WORDS = re.compile(r"[a-z/]+")


class Route(NamedTuple):
    """A question with this wording prefers records of these kinds."""

    kinds: tuple[str, ...]
    wording: re.Pattern[str]  # made by `wording`

    def framing(self, line: str) -> Iterator[str]:
        """The base forms of the words that matched, which are not part of the topic."""
        at = 0
        while match := self.wording.search(line, at):
            yield from (BASE_FORMS.get(word, word) for word in match.group().split())
            at = match.end() - 1  # the next match may begin with this one's last space


def wording(pattern: str) -> re.Pattern[str]:
    """Compile a pattern to search a `line_of` words with. "_" is any word, and "^" the start."""
    spaced = pattern.replace("_", r"[^ ]+")
    return re.compile(f"^ ({spaced[1:]}) " if spaced.startswith("^") else f" ({spaced}) ")


def line_of(folded_words: Iterable[str]) -> str:
    return f" {' '.join(folded_words)} "


def trigger_words(pattern: str) -> set[str]:
    """Words for a quick test: a line that has none of them cannot match `wording(pattern)`.

    Each alternative gives its longest required word, as the one least likely to occur. One that
    requires no word gives "", which is in `line.split(" ")` for every line.
    """
    flat, groups = pattern.removeprefix("^"), 1
    while groups:  # "(?:a|b)" becomes "a/b", and any other group "*"
        flat, groups = _INNERMOST_GROUP.subn(lambda m: (m[1] or "*").replace("|", "/"), flat)
    triggers: set[str] = set()
    for alternative in flat.split("|"):
        required = [slot.split("/") for slot in alternative.split() if _PLAIN_WORDS.fullmatch(slot)]
        triggers.update(max(reversed(required), key=lambda s: min(map(len, s)), default=[""]))
    return triggers
