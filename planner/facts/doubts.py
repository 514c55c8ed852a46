"""Tells whether a later sentence may change an earlier one, whatever its verb.

"Launch slipped to June 10" has the subject of "the launch is on May 3" and another date. That
does not prove a change, so a search or a profile shows both.
"""

import re
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

from planner.facts.clauses import (
    ASKING,
    COPULAS,
    DETERMINERS,
    IMAGINING,
    PREPOSITIONS,
    SPEAKER,
    SUPPOSING,
    is_past,
)
from planner.facts.people import ASKER, ASKERS, RELATIONS, first_term, is_of_another
from planner.facts.statements import ADDING, BRIEF, LONG_AGO, MANY_VALUED, TITLES, Terms
from planner.facts.values import StatedValue, values_in
from planner.text.english import NEGATIONS, TIME_WORDS, word_set
from planner.text.sentences import sentence_spans
from planner.text.tokenizer import fold, split_words, terms

_TEXT_READ = 3000  # characters
_LONGEST = 400  # characters of a sentence; longer ones are lists or code
_OPENING = 4  # words
_FEW_WORDS = 2
_SAME_SCALE = 2  # an amount within this factor of another may be of the same thing

_UNREAL = SUPPOSING | word_set("might could would should")
_REQUEST = re.compile(
    r"\W*(?:please )?(?:write|find|give|tell|show|suggest|recommend|list|explain|draft|translate"
    r"|help|remind|book)\b(?! (?:is|was|club)\b)|\W*(?:i'll|thanks for)\b"
)
_LAST_CLAUSE = re.compile(r"(?:[,;:—–]| - )\s[^,;:—–]*$")
_OF_PLACE = word_set("in at near around")
_PADDING = DETERMINERS | word_set("i we am is are still again really")
# These say nothing of what a sentence is about.
_EMPTY = frozenset(
    terms("""
    new old current every day daily morning evening night name called named use take get go make
    one please actually sorry always usually never like love enjoy prefer
    """)
) | frozenset(terms(" ".join([*TIME_WORDS, *TITLES])))
# Too many things have one of these for it to show which is meant.
_COMMON_SHAPES = frozenset({"date", "weekday", "time", "number", "code"})


class Doubt(Enum):
    SAME_THING = auto()  # it speaks of the same thing, or may
    NEW_VALUE = auto()  # it gives the same subject another value of the same shape


class Remark(NamedTuple):
    """A sentence that states something."""

    sentence: str
    words: Sequence[str]
    stems: Sequence[str]  # one for each word, or ""
    topic: Sequence[str]  # the stems, with "" for values and empty words
    terms: Terms  # of the topic
    names: Terms
    values: Sequence[StatedValue]
    line: str  # without padding and with values in one spelling, to tell a repeat
    is_negative: bool
    is_aside: bool  # a request, an addition or a memory, which leaves other facts as they are


def remarks_in(text: str) -> tuple[Remark, ...]:
    """Leaves out questions, wishes, suppositions and passing arrangements."""
    text = text[:_TEXT_READ]
    sentences = (text[start:end] for start, end in sentence_spans(text) if end - start <= _LONGEST)
    return tuple(filter(None, map(_remark, sentences)))


def subject_of(remark: Remark) -> Terms:
    """Where no question says: "rent" in "my rent is high", or else its words other than names."""
    verb = next((at for at, word in enumerate(remark.words) if word in COPULAS), 0)
    return frozenset(filter(None, remark.topic[:verb])) or remark.terms - remark.names


def repeats(old: Remark, new: Remark) -> bool:
    shapes = {value.shape for value in old.values}
    given = [{v.text for v in each.values if v.shape in shapes} for each in (old, new)]
    return old.line in new.line and old.is_negative == new.is_negative and given[0] == given[1]


def doubt(old: Remark, subject: Terms, new: Remark) -> Doubt | None:
    """`subject` has the terms that say what the fact in `old` is about."""
    subject = subject.intersection(old.stems) - _EMPTY
    changed = list(_changed_values(old, new))
    shared, names = subject.intersection(new.stems), _shared_names(old, new) - subject
    if not (changed or shared or names) or repeats(old, new):
        return None
    # "Odile's flight", "my son's flight" and "flight 12" are not just any flight.
    is_same = all(term in shared for term in subject if _singles_out(term, old))
    if is_same and not _is_anothers(old, subject, new):
        bare = _unqualified(shared, old, new)
        is_whole = bool(shared) and shared == subject
        is_addition = _is_addition(old, new)
        if changed and (is_whole or bare) and not is_addition:
            return Doubt.NEW_VALUE
        if not (is_addition or new.is_aside):
            if is_whole or head_of(old, subject) in bare:
                return Doubt.SAME_THING
            if not shared and any(_may_stand_alone(*pair, old, new) for pair in changed):
                return Doubt.SAME_THING
    if names and not new.is_aside and not _is_anothers(old, names, new):
        return Doubt.SAME_THING
    return None


def head_of(remark: Remark, subject: Terms) -> str:
    """The word by which a subject is known for short: "appointment" for a dentist appointment."""
    return next((term for term in reversed(remark.topic) if term in subject), "")


def _remark(sentence: str) -> Remark | None:
    if asks := sentence.rstrip("!\"')").endswith(("?", "？")):  # it may state something first
        sentence = sentence[: last.start()] if (last := _LAST_CLAUSE.search(sentence)) else ""
    folded = fold(sentence)
    split, raw = split_words(folded), split_words(sentence).raw
    words, plain = split.bare, f" {' '.join(split.bare)} "
    if not words or (asks and words[0] in ASKING) or BRIEF.search(plain):
        return None
    if any(word in _UNREAL or _imagines(words, at) for at, word in enumerate(words[:_OPENING])):
        return None
    values, stems = list(values_in(folded)), list(map(first_term, words))
    topic: list[str] = []
    spelt: list[str] = []
    names = set()
    for at, (start, end) in enumerate(zip(*split.offsets(), strict=True)):
        value = next((each for each in values if each.start < end and start < each.end), None)
        topic.append("" if value or stems[at] in _EMPTY else stems[at])
        if value and value.text not in spelt[-1:]:
            spelt.append(value.text)
        elif not value and (words[at] not in _PADDING or (spelt and words[at] in COPULAS)):
            spelt.append(words[at])
        if topic[-1] and len(raw) == len(words) and _is_name(raw, at, split.pieces[2 * at + 2]):
            names.add(stems[at])
    is_memory = " used to " in plain or LONG_AGO.search(plain)
    return Remark(
        sentence=sentence,
        words=words,
        stems=stems,
        topic=topic,
        terms=frozenset(filter(None, topic)),
        names=frozenset(names),
        values=values,
        line=f" {' '.join(spelt)} ",
        is_negative=any(word in NEGATIONS or word.endswith("n't") for word in words),
        is_aside=bool(_REQUEST.match(folded) or (is_memory and names)),
    )


def _imagines(words: Sequence[str], at: int) -> bool:
    """The speaker's own wish or plan: not "my plan is Basic" or "the doctor wants me on 5mg"."""
    is_own = at == 0 or (words[0] in SPEAKER and DETERMINERS.isdisjoint(words[:at]))
    return is_own and bool(IMAGINING.fullmatch(words[at]))


def _is_name(raw: Sequence[str], at: int, gap_after: str) -> bool:
    word = raw[at].lower()
    is_opener = is_past(word) or word.endswith(("ing", "ly")) or gap_after.startswith((",", ":"))
    return raw[at][0].isupper() and not (at == 0 and is_opener)


def _singles_out(term: str, old: Remark) -> bool:
    is_name = term in old.names and term != old.stems[0]
    return is_name or term in RELATIONS or not term.isalpha()


def _changed_values(old: Remark, new: Remark) -> Iterator[tuple[StatedValue, StatedValue]]:
    for after in new.values:
        alike = [each for each in old.values if each.shape == after.shape]
        if alike and all(each.text != after.text for each in alike):
            yield alike[0], after


def _shared_names(old: Remark, new: Remark) -> Terms:
    """Not a place where something merely happened: "I had lunch in Leeds"."""
    shared = old.names & new.names
    if old.values:  # in "Greta moved it to 11", the fact does not rest on Greta
        shared -= {old.stems[0]}
    return frozenset(
        name
        for name in shared
        if not (
            (before := _before_name(new, name)) in _OF_PLACE
            or (before in PREPOSITIONS and _before_name(old, name) in _OF_PLACE)
        )
    )


def _before_name(remark: Remark, name: str) -> str:
    at = remark.stems.index(name)
    while at and remark.stems[at - 1] in remark.names:
        at -= 1
    return remark.words[at - 1] if at else ""


def _unqualified(shared: Terms, old: Remark, new: Remark) -> set[str]:
    """The terms that no new word makes into something else, as "passport" does "number"."""
    found, is_qualified = set(), False
    for word, term in zip(new.words, new.topic, strict=True):
        if term not in shared:
            is_qualified = bool(term) and term not in old.terms and not is_past(word)
        elif not is_qualified:
            found.add(term)
    return found


def _is_anothers(old: Remark, about: Terms, new: Remark) -> bool:
    known = set(about.union(old.terms & (RELATIONS | old.names)))
    if known.isdisjoint(new.stems):  # so only a value links them
        return not RELATIONS.isdisjoint(new.terms - old.terms) or new.words[0] in ("he", "she")
    owned = set(about) if ASKERS.intersection(old.words) else set()
    return is_of_another(new.sentence, new.stems, known, owned, ASKER)


def _is_addition(old: Remark, new: Remark) -> bool:
    """One can like or play many things at once."""
    if new.is_negative != old.is_negative:
        return False
    is_many = not MANY_VALUED.intersection(old.stems[:3]).isdisjoint(new.stems[:3])
    return is_many or bool(ADDING.search(f" {' '.join(new.words)} "))


def _may_stand_alone(before: StatedValue, after: StatedValue, old: Remark, new: Remark) -> bool:
    """Whether a value that comes without the subject may be of it: "down to 82 kg"."""
    if before.amount is not None and after.amount is not None:
        low, high = sorted((before.amount, after.amount))
        if high > _SAME_SCALE * low:
            return False
    others = [word for word, term in zip(new.words, new.topic, strict=True) if term]
    if after.shape in _COMMON_SHAPES:  # "pushed to 10:15", but not "lunch at 12:30"
        is_target = fold(new.sentence)[: after.start].endswith((" to ", " until ", " till "))
        return is_target or (len(others) <= _FEW_WORDS and all(map(is_past, others)))
    has_subject = new.words[0] in ASKERS or not COPULAS.isdisjoint(new.words[1:3])
    return not (has_subject and new.terms.intersection(new.topic[:2]) - old.terms)
