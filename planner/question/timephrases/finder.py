"""Find the time phrases of a text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from itertools import compress, count, filterfalse
from typing import cast

from planner.question.timephrases import guards
from planner.question.timephrases.chart import IMPOSSIBLE, Edges, Parser
from planner.question.timephrases.grammar import PHRASES, RULES
from planner.question.timephrases.lexicon import VOCABULARY, WORDS, Readings, numeric_readings
from planner.question.timephrases.periods import When, to_window
from planner.question.timephrases.tokens import Tokens, tokenize
from planner.text.english import word_set
from planner.times import Window

_PREPOSITIONS = word_set("on in at during throughout within over from")
_CONJUNCTIONS = word_set("and or vs versus ,")
_PRIORITY = {symbol: -rank for rank, symbol in enumerate(PHRASES)}

# Every phrase holds one of these words, or digits in one of these shapes.
_TRIGGER_SYMBOLS = word_set("MONTH WEEKDAY WEEKEND SEASON NEAR_DAY DAYPART UNIT UNITS SHORT_DECADE")
_TRIGGER_WORDS = word_set("""
    tonight christmas xmas easter halloween thanksgiving juneteenth eve
    q h cy nineteen twenty thousand
""").union(*(VOCABULARY[symbol] for symbol in _TRIGGER_SYMBOLS))
_TRIGGER_BYTES = frozenset(map(str.encode, _TRIGGER_WORDS))
_TRIGGER_DIGITS = re.compile(rb"\d(?:\d{3}|/\d|'?s|nd|rd|th|(?:mo|[mhdwy])\b)")
_DAY_OPENING = re.compile(r"the|\d\d?(?:st|nd|rd|th)?")
_LETTERS_ONLY = bytes(byte if bytes([byte]).isalpha() else ord(" ") for byte in range(256))


@dataclass(frozen=True, slots=True)
class TimePhrase:
    """`text[start:end]`, preposition included, and the window that it means."""

    start: int
    end: int
    window: Window


def find_time_phrases(text: str, now: datetime) -> tuple[TimePhrase, ...]:
    """Return the time phrases of `text`, in order and without overlaps.

    `now` must be zone-aware: days begin in its zone. Words that name no real time, such as
    "February 30", give no phrase.
    """
    if not _may_hold_a_time(text):
        return ()
    tokens = tokenize(text)
    chart = _parser().parse(tokens.words, _readings(tokens, now), now)
    return tuple(_phrases(tokens, chart, now))


def _may_hold_a_time(text: str) -> bool:
    """Rule out most texts without a Python-level loop."""
    ascii_text = text.encode("ascii", "replace").lower()
    return (
        not _TRIGGER_BYTES.isdisjoint(ascii_text.translate(_LETTERS_ONLY).split())
        or _TRIGGER_DIGITS.search(ascii_text) is not None
    )


@cache
def _parser() -> Parser:
    return Parser(RULES)


def _readings(tokens: Tokens, now: datetime) -> dict[int, Readings]:
    found: dict[int, Readings] = {}
    for index in _runs(tokens.words):
        word = tokens.words[index]
        own = numeric_readings(word, now.year) if _is_numeric(word) else WORDS.get(word)
        found[index] = guards.plausible(own, tokens, index) if own else {}
    return found


def _runs(words: list[str]) -> Iterator[int]:
    """The indexes worth parsing: runs of the grammar's words that contain a trigger."""
    end = 0
    triggers = _TRIGGER_WORDS.intersection(words) | {
        word for word in filterfalse(str.isalpha, words) if _has_trigger_digits(word)
    }
    for index in compress(count(), map(triggers.__contains__, words)):
        if index < end:
            continue
        start, end = index, index + 1
        # The empty word at both ends of `words` stops these loops.
        while _is_known(words[start - 1]):
            start -= 1
        while _is_known(words[end]):
            end += 1
        yield from range(start, end)


def _is_known(word: str) -> bool:
    return word in WORDS or word in _parser().words or _is_numeric(word)


def _is_numeric(word: str) -> bool:
    return word[:1].isdigit() or (word[:1] == "'" and word[1:2].isdigit())


def _has_trigger_digits(word: str) -> bool:
    return len(word) > 1 and _TRIGGER_DIGITS.search(word.encode("ascii", "replace")) is not None


def _phrases(tokens: Tokens, chart: dict[int, Edges], now: datetime) -> Iterator[TimePhrase]:
    """Take the longest reading at the leftmost token, then go on from its end."""
    taken, symbol = 0, None
    for start in sorted(chart):
        if start < taken:
            continue
        # In "in May or June", one preposition serves both.
        between = tokens.words[taken:start] if start - taken <= 2 else []
        joined = bool(between) and _CONJUNCTIONS.issuperset(between)
        if between == [","]:  # "in May, June said no" is no list
            joined = symbol == "PAIR"
        if not (longest := _longest(tokens, start, chart[start], symbol if joined else None)):
            continue
        symbol, end = longest
        value = chart[start][longest]
        if symbol == "LISTED":
            end = next(at for at in range(start, end) if tokens.words[at] in ("and", "or", "&"))
            if not _DAY_OPENING.fullmatch(tokens.words[end + 1]):
                continue
        has_preposition = start > taken and tokens.words[start - 1] in _PREPOSITIONS
        taken = end
        if value is IMPOSSIBLE or guards.is_near_miss(tokens, start, end):
            continue
        try:
            window = to_window(cast("When | Window", value), now)
        except (ValueError, OverflowError):
            continue
        first = start - 1 if has_preposition else start
        yield TimePhrase(tokens.start(first), tokens.end(end - 1), window)


def _longest(tokens: Tokens, start: int, edges: Edges, cued: str | None) -> tuple[str, int] | None:
    candidates = [(end, _PRIORITY[symbol], symbol) for symbol, end in edges if symbol in _PRIORITY]
    for end, _, symbol in sorted(candidates, reverse=True):
        if symbol == cued or not guards.lacks_cue(symbol, tokens, start, end):
            return symbol, end
    return None
