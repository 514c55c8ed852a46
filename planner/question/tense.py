"""Tells whether a question asks for a fact as it stands, or for what held before."""

from enum import StrEnum
from typing import NamedTuple

from planner.question.wording import wording
from planner.text.english import word_set
from planner.text.tokenizer import terms


class TimeAsked(StrEnum):
    NOW = "now"
    EARLIER = "earlier"
    AT_FIRST = "at first"


class Tense(NamedTuple):
    when: TimeAsked
    framing: str = ""  # the words that say so, which are not part of the topic
    until: tuple[str, ...] = ()  # the terms of what came next: "Porto" in "before Porto"


_NOW = Tense(TimeAsked.NOW)
_PAST = word_set("did was were had ago")
_PRESENT = word_set("do does is are am have has should can will what's who's where's when's")
_NOW_WORDS = word_set("current nowadays presently still anymore")
_CUES = word_set("""
    before prior until till previous previously former formerly earlier old ex original
    originally initial initially used use
""")
_UNTIL = wording("before|prior to|until|till")
_USED_TO = wording("used? to")
_PASSIVE = word_set("was were be been get got")  # "which tool was used to build it?"
_EARLIER = wording(
    "(?:previous|former)(?:ly)?|(?:my|our|the|his|her|their|_'s) (?:old|earlier|prior|ex)"
    "|^old(?= _ )"
)
_AT_FIRST = wording("(?:original|initial)(?:ly)?")
# A record may use "old" and "original" of a thing itself, so those two stay in the topic.
_FRAMING = word_set("previous previously former formerly earlier prior originally initially")


def tense_of(line: str, bare_words: list[str]) -> Tense | None:
    """None for a plain question about the past. `line` is a `line_of` the words."""
    is_past = not _PAST.isdisjoint(bare_words)
    if not _CUES.isdisjoint(bare_words) and (earlier := _earlier(line, is_past)):
        return earlier
    if is_past:
        return None
    if _NOW_WORDS.isdisjoint(bare_words):
        return _NOW
    return Tense(TimeAsked.NOW, " ".join(sorted(_NOW_WORDS.intersection(bare_words))))


def _earlier(line: str, is_past: bool) -> Tense | None:
    words = line.split()
    framing = " ".join(word for word in words if word in _FRAMING)
    is_present = not is_past and not _PRESENT.isdisjoint(words)
    habit = None if is_present else _USED_TO.search(line)
    if is_habit := bool(habit and _PASSIVE.isdisjoint(line[: habit.start()].split())):
        framing = f"{framing} use used".strip()
    if not is_present and (match := _UNTIL.search(line)):  # not "what do I drink before bed?"
        return Tense(TimeAsked.EARLIER, framing, tuple(terms(line[match.end() :])))
    if _AT_FIRST.search(line):
        return Tense(TimeAsked.AT_FIRST, framing)
    return Tense(TimeAsked.EARLIER, framing) if is_habit or _EARLIER.search(line) else None
