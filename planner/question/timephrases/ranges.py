"""The part of the grammar that makes spans and open ends."""

from planner.question.timephrases import actions, spans
from planner.question.timephrases.actions import always, no_clock
from planner.question.timephrases.chart import IMPOSSIBLE, Rule
from planner.question.timephrases.slots import END, SURE, TO, UP_TO, WHEN

# Without "from" or "between", both ends must be unambiguous times of matching sorts.
SPANS = [
    Rule("NOW", "now", actions.today),
    Rule("NOW", "the? present", actions.today),
    Rule("NOW", "the? current? date", actions.today),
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
    Rule("RANGE", f"MONTH {TO} {SURE}|MONTH", spans.span),
    Rule("RANGE", f"YEAR {TO} {SURE}|YEAR|NOW", spans.span),
    Rule("RANGE", f"PAIR {TO} DATE", spans.span),
    Rule("RANGE", f"TIME {TO} {SURE}|WEEKDAY|TIME|NOW", spans.clock_span),
    Rule("RANGE", f"{SURE}|WEEKDAY {TO} TIME", spans.clock_span),
    Rule("RANGE", f"between {END} and {END}|NOW", spans.clock_span),
]

OPEN_ENDS = [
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
