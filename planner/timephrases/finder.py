"""Find the time phrases of a text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import cast

from planner.timephrases import guards
from planner.timephrases.chart import IMPOSSIBLE, Edges, Parser
from planner.timephrases.grammar import PHRASES, RULES
from planner.timephrases.lexicon import VOCABULARY, WORDS, Readings, numeric_readings
from planner.timephrases.periods import When, to_window
from planner.timephrases.tokens import Tokens, tokenize
from planner.window import Window

_PREPOSITIONS = frozenset({"on", "in", "at", "during", "throughout", "within", "over", "from"})
_CONJUNCTIONS = frozenset({"and", "or", "vs", "versus"})
_PRIORITY = {symbol: -rank for rank, symbol in enumerate(PHRASES)}

# Every phrase holds one of these words, or digits in one of these shapes.
_TRIGGER_SYMBOLS = (
    "MONTH",
    "WEEKDAY",
    "WEEKEND",
    "SEASON",
    "NEAR_DAY",
    "DAYPART",
    "UNIT",
    "UNITS",
    "SHORT_DECADE",
)
_TRIGGER_WORDS = frozenset(
    {word.encode() for symbol in _TRIGGER_SYMBOLS for word in VOCABULARY[symbol]}
    | set(b"tonight christmas xmas easter halloween thanksgiving juneteenth eve".split())
    | set(b"q h nineteen twenty thousand".split())
)
_TRIGGER_DIGITS = re.compile(rb"\d(?:\d{3}|/\d|'?s|nd|rd|th)")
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
        not _TRIGGER_WORDS.isdisjoint(ascii_text.translate(_LETTERS_ONLY).split())
        or _TRIGGER_DIGITS.search(ascii_text) is not None
    )


@cache
def _parser() -> Parser:
    return Parser(RULES)


def _readings(tokens: Tokens, now: datetime) -> dict[int, Readings]:
    found = {}
    for index, word in enumerate(tokens.words):
        if word in WORDS:
            found[index] = guards.plausible(WORDS[word], tokens, index)
        elif not word.isalpha() and word[-1:].isalnum():
            found[index] = guards.plausible(numeric_readings(word, now.year), tokens, index)
    return found


def _phrases(tokens: Tokens, chart: dict[int, Edges], now: datetime) -> Iterator[TimePhrase]:
    """Take the longest reading at the leftmost token, then go on from its end."""
    taken, symbol = 0, None
    for start in sorted(chart):
        if start < taken:
            continue
        # In "in May or June", one preposition serves both.
        joined = start == taken + 1 and tokens.words[taken] in _CONJUNCTIONS
        if not (longest := _longest(tokens, start, chart[start], symbol if joined else None)):
            continue
        symbol, end = longest
        value = chart[start][longest]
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
