"""Tells a question about a whole discussion from one about a single fact."""

from planner.question.wording import wording
from planner.text.english import word_set

_SUMMARIES = "summarize summarise summary recap overview rundown discussion discussions debate"
_TALKING = "discuss discussed discussing talk talked talking debated"
_STANCES = "say said think thought feel felt opinion opinions view views"
_CUES = word_set(f"{_SUMMARIES} {_TALKING} {_STANCES}")
_ABOUT_DISCUSSION = wording(
    "|".join(f"{_SUMMARIES} {_TALKING}".split())
    + f"|(?:{'|'.join(_STANCES.split())}) (?:about|of|on|regarding|towards?|when|during)"
)


def asks_for_discussion(line: str, bare_words: list[str]) -> bool:
    """`line` is a `line_of` the words."""
    return not _CUES.isdisjoint(bare_words) and _ABOUT_DISCUSSION.search(line) is not None
