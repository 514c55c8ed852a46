"""Spans between two times, and times with an open end. An impossible span raises ValueError."""

from datetime import date, datetime
from typing import NamedTuple

from planner.question.timephrases.named import Stage, part_of
from planner.question.timephrases.periods import DAY, Grain, Period, When, resolve, to_window
from planner.times import Window


class Point(NamedTuple):
    """The start, middle or end of a period, taken as an instant."""

    part: Stage
    of: When


def span_of_points(now: datetime, first: Point | When, last: Point | When) -> Period:
    """As in "from the middle of May to the end of June"."""
    first = first if isinstance(first, Point) else Point(Stage.EARLY, first)
    last = last if isinstance(last, Point) else Point(Stage.LATE, last)
    opening, closing = _ends(now, first.of, last.of)
    start, end = _instant(first.part, opening), _instant(last.part, closing)
    if start < end and closing.unit is not Grain.DAY:
        return Period(start, end)
    if start < closing.end and closing.unit is Grain.DAY:
        return Period(start, closing.end)
    # "From the end of May to the start of June" means the days around that instant.
    return span(now, part_of(first.part, opening), part_of(last.part, closing))


def _instant(part: Stage, period: Period) -> date:
    start, end, _ = period
    return {Stage.EARLY: start, Stage.MIDDLE: start + (end - start) // 2, Stage.LATE: end}[part]


def span(now: datetime, first: When, last: When) -> Period:
    """From the start of `first` to the end of `last`."""
    start, end = _ends(now, first, last)
    return Period(start.start, end.end)


def up_to_day(now: datetime, first: When, day: int) -> Period | None:
    """To a later day of the same month, as in ISO 8601's "2026-04-18/19"."""
    if not isinstance(first, Period) or first.unit is not Grain.DAY or day <= first.start.day:
        return None
    return Period(first.start, first.start.replace(day=day) + DAY)


def _ends(now: datetime, first: When, last: When) -> tuple[Period, Period]:
    """An end that recurs takes its year, month or week from the other."""
    if isinstance(first, Period):
        start = first
    elif isinstance(last, Period):
        start = first.begun_by(last.end - DAY)
    elif first.cycle < last.cycle:
        last = last.begun_by(now.date())
        start = first.begun_by(last.end - DAY)
    else:
        start = resolve(first, now.date())
    end = last if isinstance(last, Period) else last.first_from(start.start)
    if end.end <= start.start:
        raise ValueError("the ends are reversed")
    borrowed = not (isinstance(first, Period) and isinstance(last, Period))
    if borrowed and start.start.month == end.start.month and start.start.day > end.start.day:
        # "May 9 to May 3" is a typo, not a span of 51 weeks.
        raise ValueError("the ends are reversed")
    return start, end


def clock_span(now: datetime, first: When | Window, last: When | Window) -> Window:
    return Window(to_window(first, now).since, to_window(last, now).until)


def since(now: datetime, when: When | Window) -> Window:
    return Window(to_window(when, now).since, None)


def after(now: datetime, when: When | Window) -> Window:
    return Window(to_window(when, now).until, None)


def before(now: datetime, when: When | Window) -> Window:
    return Window(None, to_window(when, now).since)


def until(now: datetime, when: When | Window) -> Window:
    return Window(None, to_window(when, now).until)
