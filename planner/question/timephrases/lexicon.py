"""What a token can mean on its own, as grammar symbols and their values."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import date
from functools import lru_cache
from itertools import chain

from planner.question.timephrases import named
from planner.question.timephrases.named import LAST, Stage
from planner.question.timephrases.periods import Grain, Period, one_day, starting
from planner.question.timephrases.relative import Amount

Readings = Mapping[str, object]

_MONTHS = (
    "january jan, february feb, march mar, april apr, may, june jun, july jul, august aug,"
    "september sep sept, october oct, november nov, december dec"
)
_WEEKDAYS = (
    "monday mon, tuesday tue tues, wednesday wed weds, thursday thu thur thurs, friday fri,"
    "saturday sat, sunday sun"
)
_UNITS = "minute min, hour hr, day, week wk, fortnight, month, quarter, year yr, decade, century"
_UNIT_SUFFIXES = {
    "m": Grain.MINUTE,
    "h": Grain.HOUR,
    "d": Grain.DAY,
    "w": Grain.WEEK,
    "mo": Grain.MONTH,
    "y": Grain.YEAR,
}
_CARDINALS = (
    "one, two, three, four, five, six, seven, eight, nine, ten, eleven, twelve, thirteen, fourteen,"
    "fifteen, sixteen, seventeen, eighteen, nineteen"
)
_TENS = "twenty, thirty, forty, fifty, sixty, seventy, eighty, ninety"
_ORDINALS = (
    "first, second, third, fourth, fifth, sixth, seventh, eighth, ninth, tenth, eleventh, twelfth,"
    "thirteenth, fourteenth, fifteenth, sixteenth, seventeenth, eighteenth, nineteenth, twentieth"
)


def _numbered(entries: str, first: int = 1) -> dict[str, int]:
    """Number comma-separated entries, each of which lists its spellings."""
    numbered = enumerate(entries.split(","), first)
    return {word: number for number, entry in numbered for word in entry.split()}


_UNIT_WORDS = {word: Grain(number) for word, number in _numbered(_UNITS).items()}
_CARDINAL_WORDS = _numbered(_CARDINALS)
_TENS_WORDS = {word: 10 * number for word, number in _numbered(_TENS, 2).items()}
_ORDINAL_WORDS = _numbered(_ORDINALS) | {"thirtieth": 30}

VOCABULARY: Mapping[str, Mapping[str, object]] = {
    "MONTH": {word: named.months(number) for word, number in _numbered(_MONTHS).items()},
    "WEEKDAY": {word: named.weekdays(number) for word, number in _numbered(_WEEKDAYS, 0).items()},
    "WEEKEND": {"weekend": named.weekdays(5, 2), "workweek": named.weekdays(0, 5)},
    "SEASON": {
        word: named.months(3 * number, 3)
        for word, number in _numbered("spring, summer, autumn fall, winter").items()
    },
    "NEAR_DAY": {"yesterday": -1, "today": 0, "tomorrow": 1},
    # Hours from the day's start. A night belongs to the day on which it begins.
    "DAYPART": {"morning": (0, 12), "afternoon": (12, 18), "evening": (17, 24), "night": (18, 30)},
    "UNIT": _UNIT_WORDS,
    "UNITS": {f"{word}s": unit for word, unit in _UNIT_WORDS.items()},
    "NUMBER": _CARDINAL_WORDS | _TENS_WORDS,
    "SPELT_DAY": _CARDINAL_WORDS | {"twenty": 20, "thirty": 30},
    "SMALL": _CARDINAL_WORDS,
    "TENS": _TENS_WORDS,
    "ORDINAL": _ORDINAL_WORDS,
    "FINAL": {"last": LAST, "final": LAST},
    "VAGUE": {"couple": (2, 3), "few": (2, 5), "several": (3, 7)},
    "SHIFT": _numbered("last previous, this current, next coming upcoming", -1),
    "SIDE": {"before": -1, "preceding": -1, "after": 1, "following": 1},
    "ONWARD": dict.fromkeys(("later", "after", "afterwards", "beyond", "newer", "greater"), 1),
    "BACKWARD": dict.fromkeys(("earlier", "before", "prior", "older"), -1),
    "STAGE": {"early": Stage.EARLY, "mid": Stage.MIDDLE, "late": Stage.LATE},
    "SHORT_DECADE": {
        f"{word[:-1]}ies": starting(date(1900 + tens, 1, 1), Grain.DECADE)
        for word, tens in _TENS_WORDS.items()
    },
    "PART": {
        word: Stage(number)
        for word, number in _numbered("start beginning, mid middle, end").items()
    },
}

WORDS: Mapping[str, Readings] = {
    word: {symbol: entries[word] for symbol, entries in VOCABULARY.items() if word in entries}
    for word in chain.from_iterable(VOCABULARY.values())
}

# Outside these, a number of four digits is far more often something else.
YEARS = range(1600, 2200)
LONE_YEARS = range(1900, 2100)

_NUMBER = re.compile(r"(')?([0-9]{1,18})(st|nd|rd|th|'?s)?")
_SHORT_AMOUNT = re.compile(f"([0-9]{{1,3}})({'|'.join(_UNIT_SUFFIXES)})")
_NUMERIC_DATE = re.compile(r"([0-9]{1,4})([-/.])([0-9]{1,4})(?:\2([0-9]{1,4}))?")
_TIMESTAMP = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}t")


@lru_cache(maxsize=1024)
def numeric_readings(word: str, this_year: int) -> Readings:
    """The readings of a token that holds digits. Only ASCII digits count."""
    try:
        if match := _NUMBER.fullmatch(word):
            return dict(_number(*match.groups(), this_year=this_year))
        if match := _SHORT_AMOUNT.fullmatch(word):
            return {"AMOUNT": Amount(int(match[1]), int(match[1]), _UNIT_SUFFIXES[match[2]])}
        if match := _NUMERIC_DATE.fullmatch(word):
            return _numeric_date(*match.groups(), this_year=this_year)
    except ValueError:
        return {}
    return {"TIMESTAMP": word.upper()} if _TIMESTAMP.match(word) else {}


def _number(
    apostrophe: str | None, digits: str, suffix: str | None, *, this_year: int
) -> Iterator[tuple[str, object]]:
    number, short = int(digits), len(digits) <= 2
    if suffix in ("s", "'s"):
        first = _full_year(number, this_year, ahead=0) if short else number
        if len(digits) in (2, 4) and first % 10 == 0 and first in YEARS:
            # Unmarked, "30s" is an age or a timeout.
            symbol = "SHORT_DECADE" if short and not apostrophe else "DECADE"
            yield symbol, starting(date(first, 1, 1), Grain.DECADE)
    elif apostrophe:
        yield "FULL_YEAR", named.year(_full_year(number, this_year))
    elif suffix:
        if short and number:
            yield from (("ORDINAL", number), ("NTH", named.day_of_month(number)))
            yield "LONE_DAY", number
    else:
        yield "NUMBER", number
        if short:
            yield from (("DAY", number), ("LONE_DAY", number))
        if len(digits) == 2:
            yield "SHORT_YEAR", named.year(_full_year(number, this_year))
            yield "LOOSE_YEAR", named.year(_full_year(number, this_year))
        elif len(digits) == 4 and number in YEARS:
            yield "FULL_YEAR", named.year(number)
            if number in LONE_YEARS:
                yield "YEAR", named.year(number)
        elif len(digits) >= 4 or not number:
            yield "NO_YEAR", number
        if len(digits) == 8 and int(digits[:4]) in LONE_YEARS:
            with suppress(ValueError):
                yield "NUMERIC_DATE", one_day(date.fromisoformat(digits))


def _full_year(short: int, this_year: int, ahead: int = 10) -> int:
    """The latest year that ends in two given digits and is at most `ahead` years away."""
    latest = this_year + ahead
    return latest - (latest - short) % 100


def spoken_year(hundreds: int, rest: int = 0) -> Period | None:
    """As in "nineteen eighty-four". A rest below ten needs an "oh", which has a rule of its own."""
    number = 100 * hundreds + rest
    return named.year(number) if number in YEARS and (10 <= rest < 100 or not rest) else None


def lone_year(number: int) -> Period | None:
    return named.year(number) if number in LONE_YEARS else None


def _numeric_date(a: str, separator: str, b: str, c: str | None, *, this_year: int) -> Readings:
    if c is None:
        return _numeric_pair(a, separator, b)
    if len(a) == 4:
        year, month, day = int(a), int(b), int(c)
    elif len(c) == 4 or (len(c) == 2 and separator == "/"):  # 1.2.23 is a version
        year = int(c) if len(c) == 4 else _full_year(int(c), this_year)
        month, day = _month_and_day(int(a), separator, int(b))
    else:
        return {}
    return {"DATE": one_day(date(year, month, day))} if year in YEARS else {}


def _numeric_pair(a: str, separator: str, b: str) -> Readings:
    if separator == ".":
        return {"DOTTED": (int(a), int(b))}
    if 4 in (len(a), len(b)):
        year, month = (int(a), int(b)) if len(a) == 4 else (int(b), int(a))
        if year not in LONE_YEARS:
            return {}
        period = starting(date(year, month, 1), Grain.MONTH)
        # "2011-12" can be two years, and "1/2000" a fraction.
        ambiguous = month > year % 100 if len(a) == 4 else year % 100 == 0
        readings: dict[str, object] = {"PAIR": period}
        if not ambiguous:
            readings["NUMERIC_DATE"] = period
        if len(b) == 4:
            readings["DAY_AND_YEAR"] = month, named.year(year)
        return readings
    readings = {"TWO_DAYS": int(a)} if int(a) + 1 == int(b) else {}
    month, day = _month_and_day(int(a), separator, int(b))
    with suppress(ValueError):
        date(2000, month, day)  # raises unless some year has this day
        if (a, b) != ("24", "7"):
            readings["PAIR"] = named.day_of_year(month, day)
    return readings


def _month_and_day(first: int, separator: str, second: int) -> tuple[int, int]:
    """The month comes first, unless it cannot or dots are used, which is a day-first custom."""
    day_first = first > 12 or (separator == "." and second <= 12)
    return (second, first) if day_first else (first, second)
