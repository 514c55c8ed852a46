"""The forms of a time phrase, as a table. `chart.Rule` explains the notation.

Beyond the symbols of `lexicon`:

    DATE        a day or days of a named month: "8 May", "May 3-5, 2023"
    PERIOD      any other run of days that is plainly a time: "last week", "Q1"
    THE_PERIOD  one that is a time only after a preposition: "the 90s"
    TIME        a window shorter than a day, or counted in hours: "last night"
    RANGE       a span or an open end, which nothing is built on: "since May"
"""

from datetime import date

from planner.timephrases import named, relative
from planner.timephrases.actions import (
    always,
    by_length,
    day_hours,
    full_date,
    half_year,
    last_value,
    minute_of,
    one,
    past,
    quarter,
    spoken_year,
    this_unit,
    timeless,
    today,
)
from planner.timephrases.chart import IMPOSSIBLE, Rule
from planner.timephrases.periods import Unit, starting
from planner.timephrases.relative import Amount

_SURE = "DATE|PERIOD"
_WHEN = f"{_SURE}|MONTH|YEAR|WEEKDAY|WEEKEND|SEASON|PAIR|NTH|THE_PERIOD"
_END = f"{_WHEN}|TIME"
_DAY = "DAY|ORDINAL"
_RANK = "ORDINAL|FINAL"
_UNITS = "UNIT|UNITS"
_UP_TO = "to|through|thru|until|till|til"
_TO = f"{_UP_TO}|-|–|—|~"
_ABOUT = "about|around|roughly|approximately|almost|nearly?"
_NIGHT = (18, 30)


_NUMBERS = [
    Rule("NUMBER", "TENS -? SMALL", lambda _, tens, n: tens + n if n < 10 else None),
    Rule("NUMBER", "SMALL hundred", lambda _, n: 100 * n),
    Rule("NUMBER", "SMALL hundred and? NUMBER", lambda _, n, rest: 100 * n + rest),
    Rule("NUMBER", "a hundred and? NUMBER", lambda _, rest: 100 + rest),
    Rule("ORDINAL", "TENS -? ORDINAL", lambda _, tens, n: tens + n if n < 10 else None),
    Rule("YEAR", "nineteen NUMBER", lambda _, n: spoken_year(1900 + n) if n >= 10 else None),
    Rule("YEAR", "twenty NUMBER", lambda _, n: spoken_year(2000 + n) if n >= 10 else None),
    Rule("YEAR", "two thousand and? NUMBER", lambda _, n: spoken_year(2000 + n)),
    Rule("FULL_YEAR", "two thousand", always(named.year(2000))),
    Rule("AMOUNT", f"NUMBER {_UNITS}", lambda _, n, unit: Amount(n, n, unit)),
    Rule("AMOUNT", "a|an UNIT", timeless(one)),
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
    Rule("AMOUNT", "NUMBER and a half UNITS", timeless(relative.and_a_half)),
    Rule("AMOUNT", "AMOUNT and|,? AMOUNT", timeless(relative.total)),
]

_DATES = [
    Rule("DATE", f"MONTH -|/? the? {_DAY}", timeless(named.day_in)),
    Rule("DATE", f"the? {_DAY} of|-|/? MONTH", lambda _, day, month: named.day_in(month, day)),
    Rule("DATE", "MONTH , NTH", lambda _, month, day: named.inside(day, month)),
    Rule("DATE", "DATE of SHORT_YEAR", timeless(named.inside)),
    Rule("DATE", "NUMBER of? MONTH FULL_YEAR|YEAR", full_date),
    Rule("DATE", "MONTH NUMBER ,? FULL_YEAR|YEAR", lambda now, m, d, y: full_date(now, d, m, y)),
    Rule("DATE", f"MONTH the? {_DAY} {_TO} the? {_DAY}", timeless(named.days_in)),
    Rule("DATE", f"between MONTH {_DAY} and the? {_DAY}", timeless(named.days_in)),
    *(
        Rule("DATE", pattern, lambda _, first, last, month: named.days_into(month, first, last))
        for pattern in (
            f"the? {_DAY} {_TO} the? {_DAY} of? MONTH",
            f"between the? {_DAY} and the? {_DAY} of? MONTH",
        )
    ),
    Rule("DATE", "DATE ,|of|in|-|/? FULL_YEAR|YEAR", timeless(named.inside)),
    Rule("DATE", "FULL_YEAR ,|-|/? DATE", lambda _, year, day: named.inside(day, year)),
    Rule("DATE", "DAY -|/ MONTH -|/ SHORT_YEAR", full_date),
    Rule("DATE", "DATE ,? NO_YEAR", always(IMPOSSIBLE)),
    Rule("DATE", "MONTH NO_YEAR", always(IMPOSSIBLE)),
    # The date decides, if its weekday disagrees.
    Rule("DATE", "last|this|next? WEEKDAY ,? DATE|PAIR", last_value),
    Rule("DATE", "last|this|next? WEEKDAY ( DATE|PAIR )", last_value),
    Rule("DATE", "WEEKDAY ,? the? LONE_DAY", timeless(named.weekday_on)),
    Rule("NTH", "the NTH", last_value),
    Rule("TIME", "TIMESTAMP", minute_of),
]

_NAMED = [
    *(Rule("PERIOD", pattern, always(day)) for pattern, day in named.HOLIDAYS.items()),
    Rule("PERIOD", "q DAY", timeless(quarter)),
    Rule("THE_PERIOD", "h DAY", timeless(half_year)),
    Rule("THE_PERIOD", "the? ORDINAL quarter", timeless(quarter)),
    Rule("PERIOD", "the? DECADE", last_value),
    Rule("THE_PERIOD", "the SHORT_DECADE", last_value),
    Rule(
        "THE_PERIOD",
        "the? ORDINAL century",
        lambda _, n: starting(date(100 * (n - 1), 1, 1), Unit.CENTURY),
    ),
    Rule("THE_PERIOD", "the? calendar? week DAY", timeless(named.iso_week)),
    Rule("PERIOD", "the? calendar? year of? FULL_YEAR", last_value),
    Rule("SEASON", "the SEASON", last_value),
    Rule("WEEKEND", "the WEEKEND", last_value),
    Rule("WEEKEND", "work|working week", always(named.weekdays(0, 5))),
    Rule(
        "PERIOD",
        "MONTH|SEASON|PERIOD|THE_PERIOD ,|of|in|-|/? FULL_YEAR|YEAR",
        timeless(named.inside),
    ),
    Rule("PERIOD", "MONTH|SEASON of SHORT_YEAR", timeless(named.inside)),
    Rule("PERIOD", f"{_WHEN} ,|of|in? PERIOD", timeless(named.inside)),
    Rule(
        "PERIOD",
        "FULL_YEAR|PERIOD ,|-|/|on|in|'s? MONTH|WEEKDAY|PERIOD|THE_PERIOD",
        lambda _, outer, inner: named.inside(inner, outer),
    ),
]

_PARTS = [
    Rule("WHOLE", "the UNIT", this_unit),
    Rule("PERIOD", f"the? PART of|in {_WHEN}|WHOLE", timeless(named.part_of)),
    Rule("PERIOD", f"the? STAGE -? {_SURE}|MONTH|YEAR|SEASON", timeless(named.part_of)),
    Rule("PERIOD", "the STAGE -? SHORT_DECADE", timeless(named.part_of)),
    Rule(
        "PERIOD",
        "the? PART of UNIT",
        lambda now, part, unit: (whole := this_unit(now, unit)) and named.part_of(part, whole),
    ),
    Rule("PERIOD", f"the? {_RANK} UNIT of|in {_WHEN}|WHOLE", timeless(named.nth_unit)),
    Rule(
        "PERIOD", f"the? {_RANK} WEEKDAY|WEEKEND of|in {_WHEN}|WHOLE", timeless(named.nth_weekday)
    ),
    Rule("PERIOD", f"the? {_RANK} NUMBER UNITS of|in {_WHEN}|WHOLE", timeless(named.edge_of)),
    Rule("PERIOD", f"the? {_RANK} half of {_WHEN}|WHOLE", timeless(named.half_of)),
    Rule(
        "PERIOD",
        "the? ORDINAL of PERIOD|WHOLE",
        lambda _, day, month: named.inside(named.day_of_month(day), month),
    ),
    Rule("PERIOD", f"the? UNIT of {_SURE}|MONTH|PAIR|NTH", relative.unit_of),
    Rule("PERIOD", "w / c|o DATE|PAIR", lambda now, day: relative.unit_of(now, Unit.WEEK, day)),
    Rule("PERIOD", f"the? weekend of {_SURE}|PAIR|NTH", timeless(named.weekend_of)),
    Rule("PERIOD", f"{_SURE} weekend", timeless(named.weekend_of)),
    Rule("TIME", f"{_SURE}|WEEKDAY DAYPART", relative.hours_of),
    Rule(
        "TIME",
        f"the DAYPART of {_SURE}|WEEKDAY|PAIR|NTH",
        lambda now, hours, day: relative.hours_of(now, day, hours),
    ),
]

_FROM_NOW = [
    Rule("PERIOD", "NEAR_DAY", relative.day_from_today),
    Rule("TIME", "tonight", lambda now: day_hours(now, 0, _NIGHT)),
    Rule(
        "TIME", "SHIFT DAYPART", lambda now, n, hours: day_hours(now, n, hours) if n < 1 else None
    ),
    Rule("TIME", "the night before last", lambda now: day_hours(now, -2, _NIGHT)),
    Rule("SHIFT", "this past|last", always(-1)),
    Rule("SHIFT", "this coming|next", always(1)),
    Rule("PERIOD", "the? SHIFT calendar? UNIT", relative.shifted_unit),
    Rule("PERIOD", f"the? SHIFT {_SURE}|MONTH|WEEKDAY|WEEKEND|SEASON", relative.shifted),
    Rule("PERIOD", "the past WEEKDAY|WEEKEND|SEASON", lambda now, w: relative.shifted(now, -1, w)),
    Rule("PERIOD", "the UNIT before last", lambda now, u: relative.shifted_unit(now, -2, u)),
    Rule("PERIOD", "the UNIT after next", lambda now, u: relative.shifted_unit(now, 2, u)),
    Rule("PERIOD", "the WEEKDAY|WEEKEND|SEASON before last", relative.before_last),
    Rule("PERIOD", "earlier in? PERIOD|WHOLE", relative.earlier),
    Rule("PERIOD", "later in? PERIOD|WHOLE", relative.later),
    Rule("PERIOD", "the? rest|remainder of PERIOD|WHOLE", relative.remainder),
    Rule(
        "PERIOD",
        "the? UNIT -? to -? date",
        lambda now, unit: (whole := this_unit(now, unit)) and relative.so_far(now, whole),
    ),
]

_DISTANCES = [
    *by_length(f"{_ABOUT} AMOUNT ago|back", lambda now, a: relative.away(now, -1, a)),
    *by_length(f"{_ABOUT} AMOUNT from now", lambda now, a: relative.away(now, 1, a)),
    *by_length("the|these|this? past|last|previous AMOUNT", past),
    *by_length("the? NUMBER previous|past UNITS", lambda now, n, u: past(now, Amount(n, n, u))),
    *by_length("the|this? past UNIT", lambda now, unit: past(now, one(unit))),
    *by_length("in|within|over|during|for the last UNIT", lambda now, u: past(now, one(u))),
    *by_length("less|fewer than AMOUNT ago", past),
    *by_length("the? next|coming AMOUNT", lambda now, a: relative.rolling(now, 1, a)),
    Rule("RANGE", "more than AMOUNT ago", relative.further_than),
    Rule("RANGE", "over AMOUNT ago", relative.further_than),
    Rule("RANGE", f"more than AMOUNT SIDE {_WHEN}", relative.beyond),
    Rule("PERIOD", "the? past|last|previous NUMBER business|working days", relative.working_days),
    Rule("SIDE", "prior to", always(-1)),
    Rule("PERIOD", f"AMOUNT SIDE {_WHEN}", relative.offset),
    Rule("PERIOD", f"AMOUNT from {_SURE}|WEEKDAY", lambda now, a, w: relative.offset(now, a, 1, w)),
    Rule("PERIOD", "AMOUNT ago today", lambda now, a: relative.offset(now, a, -1, today(now))),
    Rule("PERIOD", f"the? UNIT SIDE {_WHEN}", relative.adjacent_unit),
    Rule("PERIOD", f"the WEEKDAY|WEEKEND|SEASON SIDE {_WHEN}", relative.adjacent),
    Rule("PERIOD", f"for AMOUNT ,? from {_WHEN}", relative.lasting),
    Rule("PERIOD", f"AMOUNT starting|beginning on|from? {_WHEN}", relative.lasting),
    Rule(
        "PERIOD",
        f"the? UNIT starting|beginning|commencing on|from? {_WHEN}",
        lambda now, unit, when: relative.lasting(now, one(unit), when),
    ),
]

# Without "from" or "between", the two ends must vouch for each other.
_SPANS = [
    Rule("NOW", "now", today),
    Rule("NOW", "the? present", today),
    Rule("NOW", "the? current? date", today),
    Rule("RANGE", f"from|since {_WHEN} {_UP_TO} {_WHEN}|NOW", relative.span),
    Rule("RANGE", f"between {_WHEN}|NOW and|{_TO} {_WHEN}|NOW", relative.span),
    Rule("RANGE", f"from NOW {_UP_TO} {_WHEN}", relative.span),
    Rule("RANGE", f"from PAIR {_TO} PAIR", relative.span),
    Rule("RANGE", "on PAIR -|– PAIR", relative.span),
    Rule("RANGE", f"{_SURE}|WEEKDAY {_TO} {_SURE}|WEEKDAY|NOW", relative.span),
    Rule("RANGE", f"MONTH {_TO} {_SURE}|MONTH", relative.span),
    Rule("RANGE", f"YEAR {_TO} {_SURE}|YEAR|NOW", relative.span),
    Rule("RANGE", f"PAIR {_TO} DATE", relative.span),
    Rule("RANGE", f"TIME {_TO} {_SURE}|WEEKDAY|TIME|NOW", relative.clock_span),
    Rule("RANGE", f"{_SURE}|WEEKDAY {_TO} TIME", relative.clock_span),
    Rule("RANGE", f"between {_END} and {_END}|NOW", relative.clock_span),
]

_OPEN_ENDS = [
    # After these words, "the end of May" is an instant and not the second half of the month.
    Rule("RANGE", f"before|by|until|till the? end of {_WHEN}|WHOLE", relative.until),
    Rule("RANGE", f"since|after the? start|beginning of {_WHEN}|WHOLE", relative.since),
    Rule("RANGE", f"since {_END}", relative.since),
    Rule("RANGE", f"starting|beginning on|in|from? {_END}", relative.since),
    Rule("RANGE", f"on|in or after {_END}", relative.since),
    Rule("RANGE", f"no|not earlier than {_END}", relative.since),
    Rule("RANGE", f"from? {_END} onward|onwards", relative.since),
    Rule("RANGE", f"{_SURE}|YEAR or|and later", relative.since),
    Rule("RANGE", f"after {_END}", relative.after),
    Rule("RANGE", f"later than {_END}", relative.after),
    Rule("RANGE", f"before {_END}", relative.before),
    Rule("RANGE", f"prior to {_END}", relative.before),
    Rule("RANGE", f"earlier than {_END}", relative.before),
    Rule("RANGE", f"up? until|till|til {_END}", relative.until),
    Rule("RANGE", f"by {_SURE}|MONTH|YEAR|WEEKDAY|NTH|TIME", relative.until),
    Rule("RANGE", f"up to {_SURE}|MONTH|WEEKDAY|TIME", relative.until),
    Rule("RANGE", f"as of {_END}", relative.until),
    Rule("RANGE", f"on|in or before {_END}", relative.until),
    Rule("RANGE", f"no|not later than {_END}", relative.until),
    Rule("RANGE", f"{_SURE}|YEAR or|and earlier", relative.until),
]

RULES = (*_NUMBERS, *_DATES, *_NAMED, *_PARTS, *_FROM_NOW, *_DISTANCES, *_SPANS, *_OPEN_ENDS)

PHRASES = (*_END.split("|"), "RANGE")
"""The symbols that can stand as a whole phrase. Of two over the same tokens, the earlier wins."""
