"""Recognises "first" and "last" where they pick among records by time, as in "last commit"."""

from planner.classes import QuestionClass
from planner.question.classify import Cue, Order
from planner.question.wording import wording

_ORDERS = {
    "last": Order.NEWEST,
    "recent": Order.NEWEST,
    "first": Order.OLDEST,
    "oldest": Order.OLDEST,
}
_WORD = f"(?:{'|'.join(_ORDERS)})"
_COUNT = "(?:[0-9]{1,2}|two|three|four|five|ten|few)"
# Before these, the word is part of the topic.
_COMPOUNDS = (
    "names?|aid|class|floor|grade|language|minute|resort|digits?|letters?|lines?|pages?|steps?"
    "|chapter|place|prize|son|daughter|child|kid|brother|sister|_ of"
)
_PICKS = wording(
    f"(?:(?<=^ )|(?:the|our|my|your|_'s) (?:very )?){_WORD}(?: {_COUNT}(?= ))?+"
    f"(?! (?:{_COMPOUNDS}) )(?= [^ ])"
    "|did (?:_ ){2,4}(?<!at )(?:first|last)(?= $)"
)


def picking_cues(line: str, folded_words: list[str]) -> list[Cue]:
    """`line` is a `line_of` the words that are not in time phrases."""
    if _ORDERS.keys().isdisjoint(folded_words) or not (match := _PICKS.search(line)):
        return []
    said = match[1].split()
    at = max(at for at, word in enumerate(said) if word in _ORDERS)
    return [Cue(QuestionClass.TEMPORAL, 0.8, " ".join(said[at:]), _ORDERS[said[at]])]
