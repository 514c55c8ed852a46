"""Recognises a question that is dated by an event: "what happened just before I moved?"."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from planner.question.scope import Mention
from planner.text.tokenizer import Words

_DEED = "(?:do|doing|done|say|saying|(?:tell|ask) (?:you|me)|talk about|discuss|mention|up to)"
_WHAT_HAPPENED = (
    "(?P<asking>what (?:else )?(?:happened|came|was (?:going on|happening|said)"
    f"|(?:did|was|were|had) (?P<subject>[^ ]+)(?: ever| last)? {_DEED}))"
)
_CLOSELY = "just|right|shortly|immediately|directly|straight|soon|the (?:day|night|morning|week)"
_SIDE = f"(?:(?P<closely>{_CLOSELY}) )?(?P<side>before|after)"
# A question with a topic of its own, as in "who did I bank with before Meridew?", is none of these.
_FORMS = (
    re.compile(f" {_WHAT_HAPPENED} {_SIDE} (?=[^ ])"),
    re.compile(f" {_SIDE} (?:[^ ]+ ){{1,20}}{_WHAT_HAPPENED} $"),
    re.compile(
        f" (?={_CLOSELY}){_SIDE}(?P<asking>)(?P<subject>) (?!.*\\b(?:wh[a-z]+|how|did) )(?=[^ ])"
    ),
)


class Beside(NamedTuple):
    """The question's terms describe an event, and it asks what came before or after that."""

    before: bool
    closely: bool  # as in "just before", where the event's own record is surely not the answer
    wording: str  # the words that say all this, which are not part of the event
    actors: tuple[str, ...]  # whose records it asks for, if it says

    def __str__(self) -> str:
        return "before" if self.before else "after"


def beside_event(
    line: str, words: Words, mentions: Sequence[Mention], speakers: tuple[str, ...]
) -> Beside | None:
    """`line` is a `line_of` the words that are not in time phrases."""
    if " before " not in line and " after " not in line:
        return None
    if not (match := next(filter(None, (form.match(line) for form in _FORMS)), None)):
        return None
    subject = match["subject"]
    named = (m.values for m in mentions if m.field == "actor" and words.folded[m.first] == subject)
    actors = next(named, speakers if subject in ("i", "you") else ())
    wording = f"{match['closely'] or ''} {match['asking']}"
    return Beside(match["side"] == "before", bool(match["closely"]), wording, actors)
