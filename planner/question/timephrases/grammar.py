"""The forms of a time phrase, as a table. `chart.Rule` explains the notation.

Beyond the symbols of `lexicon`:

    DATE        a day or days of a named month: "8 May", "May 3-5, 2023"
    PERIOD      any other run of days that is plainly a time: "last week", "Q1"
    THE_PERIOD  one that is a time only after a preposition: "the 90s"
    TIME        a window shorter than a day, or counted in hours: "last night"
    RANGE       a span or an open end, which no other rule extends: "since May"
    POINT       "the end of May" as an instant. A SPAN has one for an end, and POINTS has two
    TWO_DAYS    a day of the month and the next, as one token: "18/19"
    LISTED      a day that takes its month from the next date: "8 and 9 May"
"""

from datetime import date

from planner.question.timephrases import named, relative, spans
from planner.question.timephrases.chart import IMPOSSIBLE, Rule, SemanticAction
from planner.question.timephrases.holidays import HOLIDAYS
from planner.question.timephrases.lexicon import lone_year, spoken_year
from planner.question.timephrases.periods import Grain, Period, starting
from planner.question.timephrases.relative import Amount, one, past
from planner.times import Window

# The alternatives that many rules accept in one slot.
SURE = "DATE|PERIOD"
WHEN = f"{SURE}|MONTH|YEAR|WEEKDAY|WEEKEND|SEASON|PAIR|NTH|THE_PERIOD"
END = f"{WHEN}|TIME"
ANY_DAY = "DAY|ORDINAL"
RANK = "ORDINAL|FINAL"
UP_TO = "to|through|thru|until|till|til"
TO = f"{UP_TO}|-|–|—|~"
ABOUT = "about|around|roughly|approximately|almost|nearly?"

_NIGHT = (18, 30)


def no_clock(meaning: SemanticAction) -> SemanticAction:
    """Adapt a meaning that does not depend on now."""
    return lambda _now, *values: meaning(*values)


def always(value: object) -> SemanticAction:
    return lambda *_: value


def last_value(*values: object) -> object:
    return values[-1]


def by_length(pattern: str, meaning: SemanticAction) -> list[Rule]:
    """Rules for a form that is a PERIOD in days and longer units, and a TIME in shorter ones."""

    def only(kind: type) -> SemanticAction:
        return lambda *values: found if isinstance(found := meaning(*values), kind) else None

    return [Rule("PERIOD", pattern, only(Period)), Rule("TIME", pattern, only(Window))]


_NUMBERS = [
    Rule("NUMBER", "TENS -? SMALL", lambda _, tens, n: tens + n if n < 10 else None),
    Rule("NUMBER", "SMALL hundred", lambda _, n: 100 * n),
    Rule("NUMBER", "SMALL hundred and? NUMBER", lambda _, n, rest: 100 * n + rest),
    Rule("NUMBER", "a hundred and? NUMBER", lambda _, rest: 100 + rest),
    Rule("ORDINAL", "TENS -? ORDINAL", lambda _, tens, n: tens + n if n < 10 else None),
    Rule("YEAR", "nineteen NUMBER", lambda _, n: lone_year(1900 + n) if n >= 10 else None),
    Rule("YEAR", "twenty NUMBER", lambda _, n: lone_year(2000 + n) if n >= 10 else None),
    Rule("YEAR", "two thousand and? NUMBER", lambda _, n: lone_year(2000 + n)),
    Rule("YEAR", "SMALL|TENS oh SMALL", lambda _, high, n: lone_year(100 * high + n)),
    Rule("FULL_YEAR", "SMALL hundred", no_clock(spoken_year)),
    Rule("FULL_YEAR", "SMALL hundred and? NUMBER", no_clock(spoken_year)),
    Rule("FULL_YEAR", "SMALL SMALL|TENS", no_clock(spoken_year)),
    Rule("FULL_YEAR", "SMALL TENS -? SMALL", lambda _, a, b, c: spoken_year(a, b + c)),
    Rule("FULL_YEAR", "two thousand", always(named.year(2000))),
    Rule("AMOUNT", "NUMBER UNIT|UNITS", lambda _, n, unit: Amount(n, n, unit)),
    Rule("AMOUNT", "NUMBER h", lambda _, n: Amount(n, n, Grain.HOUR)),
    Rule("AMOUNT", "a|an UNIT", no_clock(one)),
    Rule(
        "AMOUNT", "a? VAGUE of? UNITS", lambda _, counts, unit: Amount(counts[0], counts[1], unit)
    ),
    Rule(
        "AMOUNT",
        "NUMBER or|to|-|– NUMBER UNITS",
        lambda _, least, most, unit: Amount(least, most, unit) if least < most else None,
    ),
    Rule("AMOUNT", "half a|an UNIT", lambda _, unit: relative.and_a_half(0, unit)),
    Rule("AMOUNT", "a|an UNIT and a half", lambda _, unit: relative.and_a_half(1, unit)),
    Rule("AMOUNT", "NUMBER and a half UNITS", no_clock(relative.and_a_half)),
    Rule("AMOUNT", "AMOUNT and|,? AMOUNT", no_clock(relative.total)),
]

_DATES = [
    Rule("DATE", f"MONTH -|/? the? {ANY_DAY}", no_clock(named.day_in)),
    Rule("DATE", f"the? {ANY_DAY} of|-|/? MONTH", lambda _, day, month: named.day_in(month, day)),
    Rule("DATE", "MONTH , NTH", lambda _, month, day: named.inside(day, month)),
    Rule("DATE", "DATE of SHORT_YEAR", no_clock(named.inside)),
    Rule("DATE", "NUMBER of? MONTH FULL_YEAR|YEAR", no_clock(named.full_date)),
    Rule("DATE", "MONTH NUMBER ,? FULL_YEAR|YEAR", lambda _, m, d, y: named.full_date(d, m, y)),
    Rule("DATE", f"MONTH the? {ANY_DAY} {TO} {ANY_DAY}", no_clock(named.days_in)),
    Rule("DATE", f"MONTH the? {ANY_DAY} {TO} the {ANY_DAY}", no_clock(named.days_from)),
    Rule("DATE", f"between MONTH {ANY_DAY} and the? {ANY_DAY}", no_clock(named.days_in)),
    *(
        Rule("DATE", pattern, lambda _, first, last, month: named.days_into(month, first, last))
        for pattern in (
            f"the? {ANY_DAY} {TO} the? {ANY_DAY} of? MONTH",
            f"between the? {ANY_DAY} and the? {ANY_DAY} of? MONTH",
        )
    ),
    Rule("DATE", "MONTH TWO_DAYS", lambda _, month, day: named.days_in(month, day, day + 1)),
    Rule("DATE", "TWO_DAYS MONTH", lambda _, day, month: named.days_in(month, day, day + 1)),
    Rule("DATE", "DATE ,|of|in|-|/? FULL_YEAR|YEAR", no_clock(named.inside)),
    Rule("DATE", "FULL_YEAR ,|-|/? DATE", lambda _, year, day: named.inside(day, year)),
    Rule("DATE", "DAY -|/ MONTH -|/ SHORT_YEAR", no_clock(named.full_date)),
    Rule("DATE", f"the? {ANY_DAY} MONTH LOOSE_YEAR", no_clock(named.full_date)),
    # In "May 8 11" the last number can be a year or an hour.
    Rule("DATE", f"MONTH {ANY_DAY} LOOSE_YEAR", always(IMPOSSIBLE)),
    Rule("DATE", "MONTH SPELT_DAY", no_clock(named.spelt_day)),
    Rule("DATE", "MONTH TENS -? SPELT_DAY", no_clock(named.spelt_day)),
    Rule("PAIR", "FULL_YEAR DAY DAY", lambda _, y, m, d: named.inside(named.day_of_year(m, d), y)),
    Rule("DATE", "WEEKDAY ,? DAY - DAY", relative.date_nearby),
    Rule("DATE", "WEEKDAY ,? DOTTED", lambda now, w, pair: relative.date_nearby(now, w, *pair)),
    Rule("DATE", "MONTH DAY_AND_YEAR", lambda _, m, v: named.full_date(v[0], m, v[1])),
    Rule("DATE", "NUMERIC_DATE", last_value),
    Rule("LISTED", f"the? {ANY_DAY} and|or|& DATE", relative.listed_day),
    Rule("DATE", "DATE ,? NO_YEAR", always(IMPOSSIBLE)),
    Rule("DATE", "MONTH NO_YEAR", always(IMPOSSIBLE)),
    # The date decides, if its weekday disagrees.
    Rule("DATE", "last|this|next? WEEKDAY ,? DATE|PAIR", last_value),
    Rule("DATE", "last|this|next? WEEKDAY ( DATE|PAIR )", last_value),
    Rule("DATE", "last|this|next? WEEKDAY -|– DATE", relative.on_its_weekday),
    Rule("DATE", "WEEKDAY ,? the? LONE_DAY", no_clock(named.weekday_on)),
    Rule("NTH", "the NTH", last_value),
    Rule("TIME", "TIMESTAMP", relative.minute_of),
]

_NAMED = [
    *(Rule("PERIOD", pattern, always(day)) for pattern, day in HOLIDAYS.items()),
    Rule("PERIOD", "q DAY", lambda _, rank: named.nth_of_year(rank, 3)),
    Rule("THE_PERIOD", "h DAY", lambda _, rank: named.nth_of_year(rank, 6)),
    Rule("THE_PERIOD", "the? ORDINAL quarter", lambda _, rank: named.nth_of_year(rank, 3)),
    Rule("PERIOD", "the? DECADE", last_value),
    Rule("THE_PERIOD", "the SHORT_DECADE", last_value),
    Rule(
        "THE_PERIOD",
        "the? ORDINAL century",
        lambda _, n: starting(date(100 * (n - 1), 1, 1), Grain.CENTURY),
    ),
    Rule("THE_PERIOD", "the? calendar? week DAY", no_clock(named.iso_week)),
    Rule("PERIOD", "the? calendar? year of? FULL_YEAR", last_value),
    Rule("PERIOD", "cy FULL_YEAR|SHORT_YEAR", last_value),
    Rule("SEASON", "the SEASON", last_value),
    Rule("WEEKEND", "the WEEKEND", last_value),
    Rule("WEEKEND", "work|working week", always(named.weekdays(0, 5))),
    Rule(
        "PERIOD",
        "MONTH|SEASON|PERIOD|THE_PERIOD ,|of|in|-|/? FULL_YEAR|YEAR",
        no_clock(named.inside),
    ),
    Rule("PERIOD", "MONTH|SEASON of SHORT_YEAR", no_clock(named.inside)),
    Rule("PERIOD", f"{WHEN} ,|of|in? PERIOD", no_clock(named.inside)),
    Rule(
        "PERIOD",
        "FULL_YEAR|PERIOD ,|-|/|on|in|'s? MONTH|WEEKDAY|PERIOD|THE_PERIOD",
        lambda _, outer, inner: named.inside(inner, outer),
    ),
]

_PARTS = [
    Rule("WHOLE", "the UNIT", relative.this_unit),
    Rule("PERIOD", f"the? PART of {WHEN}|WHOLE", no_clock(named.bound_of)),
    Rule("PERIOD", f"the? STAGE of|in {WHEN}|WHOLE", no_clock(named.part_of)),
    Rule("PERIOD", f"the? STAGE -? {SURE}|MONTH|YEAR|SEASON", no_clock(named.part_of)),
    Rule("PERIOD", "the STAGE -? SHORT_DECADE", no_clock(named.part_of)),
    Rule(
        "PERIOD",
        "the? PART of UNIT",
        lambda now, part, u: (whole := relative.this_unit(now, u)) and named.bound_of(part, whole),
    ),
    Rule("PERIOD", f"the? {RANK} UNIT of|in {WHEN}|WHOLE", no_clock(named.nth_unit)),
    Rule("PERIOD", f"the? {RANK} WEEKDAY|WEEKEND of|in {WHEN}|WHOLE", no_clock(named.nth_weekday)),
    Rule("PERIOD", f"the? {RANK} NUMBER UNITS of|in {WHEN}|WHOLE", no_clock(named.edge_of)),
    Rule("PERIOD", f"the? {RANK} half of {WHEN}|WHOLE", no_clock(named.half_of)),
    Rule(
        "PERIOD",
        "the? ORDINAL of PERIOD|WHOLE",
        lambda _, day, month: named.inside(named.day_of_month(day), month),
    ),
    Rule("PERIOD", f"the? UNIT of {SURE}|MONTH|PAIR|NTH", relative.unit_of),
    Rule("PERIOD", "w / c|o DATE|PAIR", lambda now, day: relative.unit_of(now, Grain.WEEK, day)),
    Rule("PERIOD", f"the? weekend of {SURE}|PAIR|NTH", no_clock(named.weekend_of)),
    Rule("PERIOD", f"{SURE} weekend", no_clock(named.weekend_of)),
    Rule("TIME", f"{SURE}|WEEKDAY DAYPART", relative.hours_of),
    Rule(
        "TIME",
        f"the DAYPART of {SURE}|WEEKDAY|PAIR|NTH",
        lambda now, hours, day: relative.hours_of(now, day, hours),
    ),
]

_FROM_NOW = [
    Rule("PERIOD", "NEAR_DAY", relative.day_from_today),
    Rule("TIME", "tonight", lambda now: relative.day_hours(now, 0, _NIGHT)),
    Rule(
        "TIME",
        "SHIFT DAYPART",
        lambda now, n, hours: relative.day_hours(now, n, hours) if n < 1 else None,
    ),
    Rule("TIME", "the night before last", lambda now: relative.day_hours(now, -2, _NIGHT)),
    Rule("PERIOD", "this past WEEKDAY", relative.just_past),
    Rule("SHIFT", "this past|last", always(-1)),
    Rule("SHIFT", "this coming|next", always(1)),
    Rule("PERIOD", "the? SHIFT calendar? UNIT", relative.shifted_unit),
    Rule("PERIOD", f"the? SHIFT {SURE}|MONTH|WEEKDAY|WEEKEND|SEASON|PAIR", relative.shifted),
    Rule("PERIOD", "the past WEEKDAY|WEEKEND|SEASON", relative.just_past),
    Rule("PERIOD", "the UNIT before last", lambda now, u: relative.shifted_unit(now, -2, u)),
    Rule("PERIOD", "the UNIT after next", lambda now, u: relative.shifted_unit(now, 2, u)),
    Rule("PERIOD", "the WEEKDAY|WEEKEND|SEASON before last", relative.before_last),
    Rule("PERIOD", "earlier in? PERIOD|WHOLE", relative.earlier),
    Rule("PERIOD", "later in? PERIOD|WHOLE", relative.later),
    Rule("PERIOD", "the? rest|remainder of PERIOD|WHOLE", relative.remainder),
    Rule(
        "PERIOD",
        "the? UNIT -? to -? date",
        lambda now, unit: (whole := relative.this_unit(now, unit)) and relative.so_far(now, whole),
    ),
]

_DISTANCES = [
    *by_length(f"{ABOUT} AMOUNT ago|back", lambda now, a: relative.away(now, -1, a)),
    *by_length(f"{ABOUT} AMOUNT from now", lambda now, a: relative.away(now, 1, a)),
    *by_length("the|these|this? past|last|previous AMOUNT", past),
    *by_length("the? NUMBER previous|past UNITS", lambda now, n, u: past(now, Amount(n, n, u))),
    *by_length("the|this? past UNIT", lambda now, unit: past(now, one(unit))),
    *by_length("in|within|over|during|for the last UNIT", lambda now, u: past(now, one(u))),
    *by_length("less|fewer than AMOUNT ago", past),
    *by_length("the? next|coming AMOUNT", lambda now, a: relative.rolling(now, 1, a)),
    Rule("RANGE", "more than AMOUNT ago", relative.further_than),
    Rule("RANGE", "over AMOUNT ago", relative.further_than),
    Rule("RANGE", f"more than AMOUNT SIDE {WHEN}", relative.beyond),
    Rule("PERIOD", "the? past|last|previous NUMBER business|working days", relative.working_days),
    Rule("SIDE", "prior to", always(-1)),
    Rule("PERIOD", f"AMOUNT SIDE {WHEN}", relative.offset),
    Rule("PERIOD", f"AMOUNT from {SURE}|WEEKDAY", lambda now, a, w: relative.offset(now, a, 1, w)),
    Rule(
        "PERIOD",
        "AMOUNT ago today",
        lambda now, a: relative.offset(now, a, -1, relative.day_from_today(now)),
    ),
    Rule("PERIOD", f"the? UNIT SIDE {WHEN}", relative.adjacent_unit),
    Rule("PERIOD", f"the WEEKDAY|WEEKEND|SEASON SIDE {WHEN}", relative.adjacent),
    Rule("PERIOD", f"for AMOUNT ,? from {WHEN}", relative.lasting),
    Rule("PERIOD", f"AMOUNT starting|beginning on|from? {WHEN}", relative.lasting),
    Rule(
        "PERIOD",
        f"the? UNIT starting|beginning|commencing on|from? {WHEN}",
        lambda now, unit, when: relative.lasting(now, one(unit), when),
    ),
]

# Without "from" or "between", both ends must be unambiguous times of matching sorts.
_SPANS = [
    Rule("NOW", "now", relative.day_from_today),
    Rule("NOW", "the? present", relative.day_from_today),
    Rule("NOW", "the? current? date", relative.day_from_today),
    Rule("POINT", f"the? PART of {WHEN}|WHOLE", no_clock(spans.Point)),
    *(
        Rule(symbol, f"{opener} {first} {joiner} {last}", spans.span_of_points)
        for opener, joiner in (("from|since", UP_TO), ("between", "and"))
        for symbol, first, last in (
            ("POINTS", "POINT", "POINT"),
            ("SPAN", "POINT", f"{WHEN}|NOW"),
            ("SPAN", f"{WHEN}|NOW", "POINT"),
        )
    ),
    Rule("RANGE", f"from|since {WHEN} {UP_TO} {WHEN}|NOW", spans.span),
    Rule("RANGE", f"between {WHEN}|NOW and|{TO} {WHEN}|NOW", spans.span),
    Rule("RANGE", f"from NOW {UP_TO} {WHEN}", spans.span),
    Rule("RANGE", f"from PAIR {TO} PAIR", spans.span),
    Rule("RANGE", "on PAIR -|– PAIR", spans.span),
    Rule("RANGE", f"{SURE}|WEEKDAY {TO} {SURE}|WEEKDAY|NOW", spans.span),
    Rule("RANGE", "DATE|WEEKDAY / DATE|WEEKDAY", spans.span),
    Rule("RANGE", f"{SURE}|WEEKDAY . . {SURE}|WEEKDAY", spans.span),
    Rule("RANGE", f"DATE /|{TO} LONE_DAY", spans.up_to_day),
    Rule("RANGE", "DATE . . LONE_DAY", spans.up_to_day),
    Rule("RANGE", f"MONTH {TO} {SURE}|MONTH", spans.span),
    Rule("RANGE", f"YEAR {TO} {SURE}|YEAR|NOW", spans.span),
    Rule("RANGE", f"PAIR {TO} DATE", spans.span),
    Rule("RANGE", f"TIME {TO} {SURE}|WEEKDAY|TIME|NOW", spans.clock_span),
    Rule("RANGE", f"{SURE}|WEEKDAY {TO} TIME", spans.clock_span),
    Rule("RANGE", f"between {END} and {END}|NOW", spans.clock_span),
]

_OPEN_ENDS = [
    # After these words, "the end of May" is an instant and not the second half of the month.
    Rule("RANGE", f"before|by|until|till the? end of {WHEN}|WHOLE", spans.until),
    Rule("RANGE", f"since|after the? start|beginning of {WHEN}|WHOLE", spans.since),
    Rule("RANGE", f"since {END}", spans.since),
    # The amount closes the window, but could be its length or the distance to it.
    Rule("RANGE", f"in|within AMOUNT since {END}", always(IMPOSSIBLE)),
    Rule("RANGE", f"starting|beginning on|in|from? {END}", spans.since),
    Rule("RANGE", f"on|in or after {END}", spans.since),
    Rule("RANGE", f"no|not earlier than {END}", spans.since),
    Rule("RANGE", f"from? {END} onward|onwards", spans.since),
    Rule("RANGE", f"{SURE}|YEAR or|and ONWARD", lambda now, w, _: spans.since(now, w)),
    Rule("RANGE", f"after {END}", spans.after),
    Rule("RANGE", f"later than {END}", spans.after),
    Rule("RANGE", f"before {END}", spans.before),
    Rule("RANGE", f"prior to {END}", spans.before),
    Rule("RANGE", f"earlier than {END}", spans.before),
    Rule("RANGE", f"up? until|till|til {END}", spans.until),
    Rule("RANGE", f"by {SURE}|MONTH|YEAR|WEEKDAY|NTH|TIME", spans.until),
    Rule("RANGE", f"up to {SURE}|MONTH|WEEKDAY|TIME", spans.until),
    Rule("RANGE", f"as of {END}", spans.until),
    Rule("RANGE", f"on|in or before {END}", spans.until),
    Rule("RANGE", f"no|not later than {END}", spans.until),
    Rule("RANGE", f"{SURE}|YEAR or|and BACKWARD", lambda now, w, _: spans.until(now, w)),
    Rule("RANGE", f"as late as {END}", spans.until),
]

RULES = (*_NUMBERS, *_DATES, *_NAMED, *_PARTS, *_FROM_NOW, *_DISTANCES, *_SPANS, *_OPEN_ENDS)

PHRASES = (*END.split("|"), "POINTS", "SPAN", "RANGE", "LISTED")
"""The symbols that can stand as a whole phrase. Of two over the same tokens, the earlier wins."""
