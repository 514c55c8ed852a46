"""Reads each clause of a record as a fact that holds, that has changed, or that once held."""

import re
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from itertools import groupby, pairwise, takewhile
from typing import NamedTuple

from planner.facts.attributes import ANY_ATTRIBUTE, ATTRIBUTES
from planner.facts.clauses import (
    COPULAS,
    DETERMINERS,
    PREPOSITIONS,
    SPEAKER,
    Clause,
    Word,
    asserted_clauses,
    is_past,
)
from planner.text.english import STOP_WORDS, word_set
from planner.text.tokenizer import terms

Terms = frozenset[str]

# Verbs that put one value in the place of another, and those that only end one.
REPLACING = word_set("""
    moved switched changed replaced swapped migrated upgraded downgraded renamed rescheduled
    postponed pushed shifted relocated transferred ported traded updated set reset raised lowered
    increased decreased reduced rose extended bumped became become rewrote rewritten rebuilt
    converted reassigned reverted renewed delayed
""")
ENDING = word_set("""
    quit left stopped dropped ditched sold cancelled canceled abandoned retired resigned closed
    scrapped uninstalled ended
""")
CHANGE_VERBS = " ".join(sorted(REPLACING | ENDING))
_PHRASAL = re.compile(
    "(?:went|gone) (?:up|down|back)|(?:took|taken) over|(?:dropped|fell|cut) to"
    "|brought forward|make (?:it|that)"
)
_ENDING_PARTICLES = re.compile("(?:gave|given) up|got rid of|(?:moved|switched) (?:off|out|away)")
_CHANGED = re.compile(
    r" (?:(?<!right )(?<!for )now(?! and )|nowadays|these days|instead|going forward|as of) "
)
_NO_LONGER = re.compile(" (?:no longer|(?:not|no) .*(?:anymore|any more|any longer)) ")
_IN_PLACE_OF = {("instead", "of"), ("rather", "than")}
_NOT_THEIRS = word_set("the my our me us")
_PLANNED = word_set("will would could should might may must shall")
_DECREED = re.compile(" (?:from now on|going forward|from today) ")
_AHEAD = re.compile(r" (?:going to|about to|next (?:week|month|year)|tomorrow|soon|someday) ")
BRIEF = re.compile(
    r" (?:for (?:the|a|an|one|two|three|\d+|a few|a couple of) (?:day|night|weekend|week|holiday"
    r"|vacation|summer|trip|conference|workshop|meeting|event)s?"
    r"|on (?:holiday|vacation)|temporarily|for now|for today"
    r"|just (?:this|today)|(?:today|week) only|this once) "
)
# "I left the office early" and "yoga is cancelled this week" end nothing.
_OF_ONE_OCCASION = word_set("left cancelled canceled closed stopped")
_OCCASION = re.compile(
    r" (?:early|late|at \d\S*|at noon|tonight|this morning|is .*(?:today|this \w+day|this week)) "
)
ADDING = re.compile(" (?:also|too|as well|another|second|additional|extra|sometimes) ")
# One can like, have or play many things at once.
MANY_VALUED = frozenset(
    terms("like love enjoy hate dislike play speak know need own collect include support allergic")
)
_FORMER = word_set("old previous former ex original")
LONG_AGO = re.compile(" (?:years ago|as a (?:child|kid|teenager|student)|growing up) ")
_YEAR = re.compile(r" in ((?:19|20)\d\d) ")
_CALENDAR = word_set("""
    monday tuesday wednesday thursday friday saturday sunday january february march april may june
    july august september october november december noon midnight
""")
_COUNTS = "one two three four five six seven eight nine ten eleven twelve"
_DIGITS = {word: str(number) for number, word in enumerate(_COUNTS.split(), 1)}
TITLES = word_set("dr mr mrs ms miss prof")
_CLOCK = re.compile(r"(?::00)?(?:am|pm)?$|(?<=\d)(?:st|nd|rd|th)$")
_FILLERS = frozenset(terms("new finally recently actually currently today yesterday week last"))


class Status(Enum):
    HOLDS = auto()
    CHANGED = auto()  # it holds, and says that something else held before
    ENDED = auto()
    FORMER = auto()  # "I used to", "my old flat"
    DONE = auto()  # a deed, which changes nothing but may name a value: "we chose Bellhop"


class ValueForms(NamedTuple):
    """What a clause gives as the value, in each form that a value can take."""

    names: tuple[Terms, ...]
    numbers: tuple[str, ...]  # and days and months
    words: Terms
    frames: frozenset[str]  # the words next to the names and numbers

    @property
    def terms(self) -> Terms:
        """Those by which another record is likeliest to refer to the value."""
        return frozenset().union(*self.names) or self.words


class Assertion(NamedTuple):
    status: Status
    subject: Terms  # empty for "I" and "we"
    owners: Terms  # "brother" in "my brother's number"
    changed: Terms  # the object of a verb of change: "standup" in "we moved the standup to 10"
    terms: Terms
    values: ValueForms
    left: Terms  # of what it says no longer holds
    attributes: dict[str, ValueForms]  # by name, each that it tells of
    is_personal: bool  # its subject is "I" or "my"
    is_vague: bool  # the words for its attribute are used of other things too
    is_one_of_many: bool
    year: int | None  # where it dates itself; 0 for long ago

    @property
    def looks_back(self) -> bool:
        return self.status is Status.FORMER or self.year is not None


def statements_in(text: str) -> tuple[Assertion, ...]:
    """Plans, denials and passing arrangements are left out."""
    return tuple(filter(None, map(_statement, asserted_clauses(text))))


def _statement(clause: Clause) -> Assertion | None:
    subject, helpers, predicate, lead_in = clause
    line = f" {_line([*lead_in, *subject])} {' '.join(helpers)} {_line(predicate)} "
    is_habit = _line(predicate[:2]) == "used to" and COPULAS.isdisjoint(helpers)
    if is_habit and len(predicate) > 2:
        predicate = predicate[2:]
        if predicate[0].text == "be":
            predicate[0] = predicate[0]._replace(text="was")
    left, kept = _split_off_left(predicate)
    told, begins, is_vague, ends = _attributes(subject, predicate, left)
    if (status := _status(clause, line, is_habit, begins, ends, bool(told))) is None:
        return None
    if _NO_LONGER.search(line):
        left, kept = [*predicate[1:]] or predicate, []
        told = dict.fromkeys(told, _values([]))
    changed = _object(kept[1:]) if predicate[0].text in REPLACING else []
    if "new" in (texts := [word.text for word in kept]):
        changed = _object(kept[texts.index("new") :])
    # In "my landlord raised the rent", who made the change does not matter.
    is_agent = predicate[0].text in REPLACING and _line(predicate[1:2]) in _NOT_THEIRS and not told
    is_speaker = not subject or subject[-1].text in SPEAKER or is_agent
    all_terms = _terms([*lead_in, *subject, *predicate])
    dated = _YEAR.search(line) if is_past(predicate[0].text) else None
    return Assertion(
        status=status,
        subject=frozenset() if is_speaker else _terms(subject) or frozenset({subject[0].text}),
        owners=_terms(word for word in subject if word.owns),
        changed=_terms(changed),
        terms=all_terms,
        values=_values([word for word in kept if word not in changed]),
        left=_terms(left),
        attributes=told,
        is_personal=not subject or subject[0].text in ("i", "my"),
        is_vague=is_vague,
        is_one_of_many=_is_one_of_many(predicate, line, status),
        year=0 if LONG_AGO.search(line) else int(dated[1]) if dated else None,
    )


def _status(
    clause: Clause, line: str, is_habit: bool, begins: bool, ends: bool, is_told: bool
) -> Status | None:
    subject, helpers, predicate, _ = clause
    verb, said = predicate[0].text, _line(predicate[:3])
    if _NO_LONGER.search(line):
        return Status.ENDED
    is_planned = not _PLANNED.isdisjoint(helpers) or (not is_past(verb) and _AHEAD.search(line))
    is_denied = "not" in helpers or "never" in helpers or "nearly" in helpers or "almost" in helpers
    if is_denied or BRIEF.search(line) or (is_planned and not _DECREED.search(line)):
        return None
    if is_habit or any(word.text in _FORMER for word in subject):
        return Status.FORMER
    if begins:
        return Status.CHANGED
    if ends or ((verb in ENDING or _ENDING_PARTICLES.match(said)) and not _PHRASAL.match(said)):
        return None if verb in _OF_ONE_OCCASION and _OCCASION.search(line) else Status.ENDED
    if verb in REPLACING or _PHRASAL.match(said):
        return Status.CHANGED
    is_new = any(word.text == "new" and not word.is_capital for word in (*subject, *predicate[:4]))
    is_perfect = "have" in helpers or "has" in helpers
    is_passive = not {"is", "are", "am"}.isdisjoint(helpers)
    if verb in ("was", "had") or (is_past(verb) and not (is_perfect or is_passive)):
        if is_new and verb in ("got", "bought", "found", "hired", "came", "arrived"):
            return Status.CHANGED
        return Status.FORMER if is_told else Status.DONE
    if verb.endswith("ing") and not (is_perfect or is_told or _CHANGED.search(line)):
        return None  # "I'm moving to Porto" is a plan, and "I'm staying in Porto" a visit
    return Status.CHANGED if is_new or _CHANGED.search(line) else Status.HOLDS


def _attributes(
    subject: list[Word], predicate: list[Word], left: list[Word]
) -> tuple[dict[str, ValueForms], bool, bool, bool]:
    """The attributes told of, and whether one begins, only may begin, or ends."""
    # Text in lower case hides its names, so there any word may be one.
    is_lower = all(
        word.raw == word.raw.lower() for word in (*subject, *predicate) if word.raw != "I"
    )
    is_lower = is_lower and not (subject and subject[0].raw == "I")
    lines = [_marked_line(predicate, guess=guess) for guess in {False, is_lower}]
    may_match, is_copula = any(map(ANY_ATTRIBUTE.match, lines)), predicate[0].text in ("is", "was")
    nouns = _terms(word for word in subject if not word.owns) if is_copula else frozenset()
    if not (may_match or nouns):
        return {}, False, False, False
    told: dict[str, ValueForms] = {}
    begins = is_vague = ends = False
    for each in ATTRIBUTES:
        for pattern in (each.holds, each.begins, each.may_begin, each.ends) if may_match else ():
            if match := next(filter(None, map(pattern.match, lines)), None):
                after = [w for w in predicate[match[0].count(" ") + 1 :] if w not in left]
                told[each.name] = _values([] if pattern is each.ends else after)
                begins |= pattern in (each.begins, each.may_begin)
                is_vague |= pattern is each.may_begin
                ends |= pattern is each.ends
                break
        else:
            if not each.nouns.isdisjoint(nouns):
                if _line(predicate[1:2]) in PREPOSITIONS and not each.is_place:
                    continue  # "my manager is in Spain"
                values = _values(predicate)
                if values.names or values.numbers:
                    told[each.name] = values
    return told, begins, is_vague, ends


def _marked_line(words: list[Word], *, guess: bool) -> str:
    """With "^" before each name, and if it may `guess`, before any word after a preposition."""
    spelt = [words[0].text]
    for before, word in pairwise(words):
        may_be = guess and before.text in PREPOSITIONS and word.terms and not _number(word)
        spelt.append(f"^{word.text}" if may_be or _is_name(word) else word.text)
    return f"{' '.join(spelt)} "


def _split_off_left(predicate: list[Word]) -> tuple[list[Word], list[Word]]:
    """The words for what is given up, and the others."""
    verb, texts = predicate[0].text, [word.text for word in predicate]
    left: list[Word] = []
    particles = _ENDING_PARTICLES.match(" ".join(texts[:3]))
    is_swap = verb in ("replaced", "swapped", "traded")
    if particles or verb in ENDING or is_swap:
        start = particles[0].count(" ") + 1 if particles else 1
        start += texts[start : start + 1] in (["from"], ["of"], ["in"])
        left = _phrase(predicate[start:])
        rest = predicate[start + len(left) :]
        if verb != "left" and rest and rest[0].text in ("at", "to", "with") and not is_swap:
            left += _phrase(rest[1:]) if verb != "sold" else []  # "quit my job at Pellam"
    is_change = verb in REPLACING or _PHRASAL.match(" ".join(texts[:3]))
    for at, text in enumerate(texts[1:], 1):
        is_rejected = text == "not" or (texts[at - 1], text) in _IN_PLACE_OF
        if is_rejected or (is_change and text == "from"):
            left += _phrase(predicate[at + 1 :])
    if not left:
        return left, predicate
    return left, [word for word in predicate if word not in left or word.text in STOP_WORDS]


def _phrase(words: list[Word]) -> list[Word]:
    """The words up to the first preposition or punctuation."""
    ends = PREPOSITIONS | {"and", "last", "yesterday", "today"}
    inside = takewhile(lambda word: not word.stop and word.text not in ends, words[1:])
    return [words[0], *inside] if words and words[0].text not in ends else []


def _object(words: list[Word]) -> list[Word]:
    return [word for word in _phrase(words) if not _number(word) and word.text not in DETERMINERS]


def _is_one_of_many(predicate: list[Word], line: str, status: Status) -> bool:
    if " instead " in line:
        return False
    has_one = predicate[0].text == "have" and status is Status.HOLDS
    has_one = has_one and not any(map(_number, predicate))
    return bool(has_one or ADDING.search(line) or MANY_VALUED & _terms(predicate[:2]))


def _values(words: list[Word]) -> ValueForms:
    content = _terms([word for word in words if word.text not in REPLACING]) - _FILLERS
    numbers = tuple(filter(None, map(_number, words)))
    runs = [list(run) for is_name, run in groupby(words, _is_name) if is_name]
    names = (_terms(word for word in run if word.text not in TITLES) for run in runs)
    frames = frozenset(_frames(words) if runs or numbers else ())
    return ValueForms(tuple(filter(None, names)), numbers, content, frames)


def _frames(words: list[Word]) -> Iterator[str]:
    for at, word in enumerate(words):
        if _is_name(word) or _number(word):
            before = [each.text for each in words[:at] if each.text not in DETERMINERS]
            yield from (f"{text} _" for text in before[-1:])
            if _number(word):
                yield from (f"_ {term}" for term in _terms(words[at + 1 : at + 2]))


def _is_name(word: Word) -> bool:
    return word.is_capital and word.raw[0].isalpha() and not _day(word)


def _day(word: Word) -> str:
    day = word.text.removesuffix("s")
    return day if day in _CALENDAR and (day != "may" or word.raw == "May") else ""


def _number(word: Word) -> str:
    """In one spelling, so that "9am", "9:00" and "nine" are the same. Empty for other words."""
    if not word.text.isalpha() and any(map(str.isdigit, word.text)):
        return _CLOCK.sub("", word.text)
    return _DIGITS.get(word.text) or _day(word)


def _terms(words: Iterable[Word]) -> Terms:
    return frozenset([term for word in words for term in word.terms])


def _line(words: list[Word]) -> str:
    return " ".join([word.text for word in words])
