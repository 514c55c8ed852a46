"""Reads a state's text, to tell a rewording from a different state. Pure, and for English.

A model cannot tell: "the door is open" is nearer to "the door is closed" than to most rewordings.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from planner.text.english import BASE_FORMS, NEGATIONS, word_set
from planner.text.tokenizer import terms, token_terms, tokens

# Each line has the ways to word a condition and, after the bar, its opposite.
_CONDITIONS = (
    "running up online live started available responding responsive reachable accessible serving"
    " operational listening healthy working works ok okay fine recovered restored fixed repaired"
    " runs responds work pass passing passes passed green succeeds succeeded successful"
    " | down offline stopped halted shut-down crashed dead outage timing-out broken failing fails"
    " fail failed red faulty",
    "full filled filled-up filling-up out-of-space out-of-room run-out-of-space"
    " run-out-of-room exhausted"
    " | free-space free-room enough-space enough-room space room spare-capacity freed freed-up",
    "empty emptied cleared flushed purged drained | ",
    "valid renewed current fresh up-to-date updated upgraded | expired stale outdated out-of-date"
    " lapsed obsolete",
    "open opened | closed shut",
    "on enabled active activated switched-on turned-on powered-on"
    " | off disabled deactivated switched-off turned-off powered-off",
    "logged-in signed-in logged-on authenticated log-in sign-in | logged-out signed-out logged-off",
    "connected attached plugged-in linked | detached",
    "installed set-up | ",
    "exists present created | missing absent gone deleted removed lost",
    "rising increasing growing climbing going-up spiking high elevated"
    " | falling decreasing dropping shrinking going-down low",
    "quick | slow sluggish lagging",
    "clean cleaned washed tidy tidied | dirty messy filthy",
    "hot warm heated | cold cool cooled chilled",
    "wet damp soaked | dry dried",
    "charged recharged | flat depleted run-out",
    "done finished complete completed | ",
    "approved accepted granted allowed | rejected denied refused declined forbidden",
    "booked reserved | cancelled canceled",
    "paid settled | overdue outstanding owed",
    "published released deployed shipped rolled-out | rolled-back reverted withdrawn",
    "busy occupied | idle vacant",
    "asleep sleeping | awake",
)
_PARTICLES = word_set("up down on off")  # conditions only after a verb such as "is"
_VERBS = word_set("is are was were be been has have had got gets went goes came comes back not")
# "Needs a review" and "is being reviewed" both say that it is not reviewed.
_NOT_YET = word_set("lacks lack need needs awaits awaiting pending being will")
_DENIALS = NEGATIONS | _NOT_YET | word_set("nicht kein keine pas non nao niet")
# Other details narrow a state. These take from it: what is partly paid is not paid.
_HEDGES = word_set("""
    partly partially part half halfway mostly almost nearly barely hardly somewhat some few most
    may might could should must maybe perhaps probably possibly supposedly apparently if
""")
_NEGATING_PREFIXES = ("un", "in", "dis", "non", "de")
_FILLER = frozenset(
    terms("still already currently fully successfully finally longer plenty left rate level suite")
)
_SHORTEST_PART = 4  # letters, as of "cert" in "certificate"
_LONGEST_PHRASE = 4  # words
_SURE_COSINE = 0.8  # from which a freer rewording is believed
_SAME_WORDS_COSINE = 0.7


def _stem(word: str) -> str:
    return next(iter(token_terms(word)), word)


_SIDES = {
    tuple(map(_stem, phrase.split("-"))): (scale, side == 0)
    for scale, line in enumerate(_CONDITIONS)
    for side, phrases in enumerate(line.split("|"))
    for phrase in phrases.split()
}
_LISTED = word_set(" ".join(_CONDITIONS))


class StateWording(NamedTuple):
    conditions: dict[int, bool]  # the side of each line of `_CONDITIONS` that it takes
    things: frozenset[str]  # its other terms
    subject: str | None  # the last of those before its verb
    deeds: frozenset[str]  # those that are past participles
    negated: bool  # by a negation that no condition took up
    hedged: bool

    @classmethod
    def of(cls, text: str) -> "StateWording":
        words = tokens(text)
        conditions: dict[int, bool] = {}
        things: list[str] = []
        deeds: set[str] = set()
        subject, in_subject, negated = None, True, False
        for word, side in _read(words):
            negates = word in _DENIALS or word.endswith("n't")
            is_deed = word.endswith("ed") or word in BASE_FORMS
            if in_subject and things and (side or negates or is_deed or word in _VERBS):
                subject, in_subject = things[-1], False
            in_subject &= word != "there"
            if side:
                conditions[side[0]], negated = side[1] != negated, False
            elif negates:
                negated = word == "nor" or not negated
            elif found := [term for term in token_terms(word) if term not in _FILLER]:
                things += found
                deeds.update(found if is_deed else ())
            elif word in _PARTICLES or word == "out":  # "checked out" is not "checked in"
                things.append(word)
        hedged = not _HEDGES.isdisjoint(words)
        return cls(conditions, frozenset(things), subject, frozenset(deeds), negated, hedged)

    def falls_short_of(self, wanted: "StateWording") -> bool:
        """Whether the wanted state is at odds with this one, or has a detail that this lacks."""
        return (
            self.hedged != wanted.hedged
            or wanted._details_beyond(self) > self._details_beyond(wanted)
            or self._contradicts(wanted)
        )

    def _contradicts(self, other: "StateWording") -> bool:
        ours, theirs = self._beyond(other), other._beyond(self)
        return (
            any(
                other.conditions.get(scale, side) != side for scale, side in self.conditions.items()
            )
            or (self.negated != other.negated) != (_negates(ours, theirs) or _negates(theirs, ours))
            or (_has_number(ours) and _has_number(theirs))
        )

    def rewords(self, other: "StateWording", cosine: float) -> bool:
        """Whether both say the same of the same thing."""
        ours, theirs = self._beyond(other), other._beyond(self)
        if ours == self.things or self.subject in ours or other.subject in theirs:
            return False
        if self.falls_short_of(other) or other.falls_short_of(self):
            return False
        if self.conditions != other.conditions:
            return False
        if ours:
            # A single changed word, or another deed, most often makes another state.
            swapped = len(ours) == 1 or bool(self.deeds and other.deeds)
            return cosine >= _SURE_COSINE and not (swapped or self.conditions)
        return bool(self.conditions) or cosine >= _SAME_WORDS_COSINE

    def _details_beyond(self, other: "StateWording") -> int:
        return len(self._beyond(other)) + len(self.conditions.keys() - other.conditions.keys())

    def _beyond(self, other: "StateWording") -> frozenset[str]:
        """The things that the other lacks, even in a longer or shorter form."""
        own = self.things - other.things
        return frozenset(a for a in own if not any(_is_form(a, b) for b in other.things))


def _read(words: list[str]) -> Iterator[tuple[str, tuple[int, bool] | None]]:
    """Each word, or the first of a phrase, with the side of a condition that it stands for."""
    stems, at = list(map(_stem, words)), 0
    while at < len(words):
        word, length, side = words[at], 1, None
        phrases = (tuple(stems[at : at + n]) for n in range(_LONGEST_PHRASE, 0, -1))
        if phrase := next(filter(_SIDES.__contains__, phrases), None):
            length, side = len(phrase), _SIDES[phrase]
            if length == 1 and not _is_condition(words, at):
                side = None
        else:
            bases = (
                word.removeprefix(each) for each in _NEGATING_PREFIXES if word.startswith(each)
            )
            if opposite := next(filter(None, (_SIDES.get((_stem(base),)) for base in bases)), None):
                side = opposite[0], not opposite[1]
        if side or words[at : at + 2] not in (["on", "the"], ["on", "a"]):  # a mere preposition
            yield word, side
        at += length


def _is_condition(words: list[str], at: int) -> bool:
    """A condition's stem may also be a thing's, as in "the release" and "connection"."""
    before, word, after = ["", *words, ""][at : at + 3]
    if word in _PARTICLES:
        return before in _VERBS or before.endswith("n't")
    is_listed = word in _LISTED or word in BASE_FORMS or word.endswith(("ed", "ing"))
    return is_listed and before not in ("the", "a") and after not in ("is", "are", "has", "was")


def _is_form(one: str, other: str) -> bool:
    """As "site" is of "website". Not "locked" of "unlocked"."""
    short, long = sorted((one, other), key=len)
    ending = short.removesuffix("e")  # which a longer word's stem has lost
    is_part = long.startswith(short) or (
        long.endswith((short, ending)) and not _negates([long], [short])
    )
    return len(short) >= _SHORTEST_PART and long.isalpha() and is_part


def _negates(ours: Iterable[str], theirs: Iterable[str]) -> bool:
    negations = {prefix + term for term in theirs for prefix in _NEGATING_PREFIXES}
    return not negations.isdisjoint(ours)


def _has_number(things: Iterable[str]) -> bool:
    return not all(map(str.isalpha, things))
