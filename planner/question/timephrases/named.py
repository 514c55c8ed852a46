"""Periods that the calendar names: months, dates, weekdays, and parts of these.

A function that returns None declines its words, which may then be read another way. One that
raises ValueError says that they name no real time.
"""

from datetime import date, timedelta
from enum import Enum

from planner.question.timephrases.periods import (
    DAY,
    Grain,
    Period,
    Recurring,
    When,
    containing,
    derive,
    one_day,
    shift,
    starting,
)

LAST = -1  # the rank of "last" among "first", "second", ...


class Stage(Enum):
    EARLY = 1
    MIDDLE = 2
    LATE = 3


def year(number: int) -> Period:
    return starting(date(number, 1, 1), Grain.YEAR)


def months(first: int, count: int = 1) -> Recurring:
    """A run of months, which belongs to the year in which it starts."""
    unit = Grain.MONTH if count == 1 else None

    def within(start: date) -> Period:
        start = start.replace(month=first)
        return Period(start, shift(start, count, Grain.MONTH), unit)

    return Recurring(Grain.YEAR, within, unit)


def nth_of_year(rank: int, length: int) -> Recurring | None:
    """A quarter or a half of a year, which is `length` months long."""
    return months((rank - 1) * length + 1, length) if 0 < rank * length <= 12 else None


def weekdays(first: int, count: int = 1) -> Recurring:
    """A run of days of the week; Monday is 0."""
    unit = Grain.DAY if count == 1 else None
    since, until = timedelta(first), timedelta(first + count)
    return Recurring(Grain.WEEK, lambda monday: Period(monday + since, monday + until, unit), unit)


def day_of_month(day: int) -> Recurring:
    return Recurring(Grain.MONTH, lambda start: one_day(start.replace(day=day)), Grain.DAY)


def day_of_year(month: int, day: int) -> Recurring:
    return Recurring(Grain.YEAR, lambda start: one_day(date(start.year, month, day)), Grain.DAY)


def day_in(month: When, day: int) -> When:
    return derive(month, lambda period: one_day(period.start.replace(day=day)), Grain.DAY)


def spelt_day(month: When, day: int, ones: int = 0) -> When | None:
    """As in "May twenty-one"."""
    return day_in(month, day + ones) if day + ones <= 31 and ones < 10 else None


def full_date(day: int, month: When, year: Period) -> When | None:
    return inside(day_in(month, day), year)


def days_in(month: When, first: int, last: int) -> When:
    return derive(
        month, lambda p: Period(p.start.replace(day=first), p.start.replace(day=last) + DAY)
    )


def days_into(month: When, first: int, last: int) -> When:
    """Like `days_in`, but "the 28th to the 3rd of May" starts in April."""
    if first <= last:
        return days_in(month, first, last)
    return derive(
        month, lambda p: Period((p.start - DAY).replace(day=first), p.start.replace(day=last) + DAY)
    )


def days_from(month: When, first: int, last: int) -> When:
    """Like `days_in`, but "April 28th to the 3rd" ends in May."""
    if first <= last:
        return days_in(month, first, last)
    return derive(
        month, lambda p: Period(p.start.replace(day=first), p.end.replace(day=last) + DAY)
    )


def weekday_on(weekday: Recurring, day: int) -> Recurring:
    """A day of the month that falls on the weekday, as in "Friday the 13th"."""

    def within(start: date) -> Period:
        period = one_day(start.replace(day=day))
        if weekday.begun_by(period.start) != period:
            raise ValueError("falls on another weekday")
        return period

    return Recurring(Grain.MONTH, within, Grain.DAY)


def iso_week(number: int) -> Recurring:
    return Recurring(
        Grain.YEAR,
        lambda start: starting(date.fromisocalendar(start.year, number, 1), Grain.WEEK),
        Grain.WEEK,
    )


def inside(inner: When, outer: When) -> When | None:
    """The occurrence of `inner` in `outer`, as in "May 8, 2023" or "Tuesday last week"."""
    if isinstance(inner, Period) or inner.cycle is not outer.unit:
        return None
    return derive(outer, lambda period: inner.within(period.start), inner.unit)


def part_of(part: Stage, when: When) -> When:
    if when.unit is Grain.DAY:
        return when
    return derive(when, lambda period: _part(part, period))


def bound_of(part: Stage, when: When) -> When:
    """As in "the start of May". The end of a week is from Thursday, to hold its last workdays."""
    if part is Stage.LATE and when.unit is Grain.WEEK:
        return derive(when, lambda period: Period(_middle(period), period.end))
    return part_of(part, when)


def _part(part: Stage, period: Period) -> Period:
    start, end, unit = period
    if unit is Grain.MONTH:
        # By custom a month's parts overlap: "early" and "late" are its halves.
        tenth, sixteenth, twenty_first = (start + timedelta(days) for days in (9, 15, 20))
        bounds = (start, sixteenth), (tenth, twenty_first), (sixteenth, end)
    else:
        step, count = _divisions(period)
        inner, outer = count // 3, -(-count // 3)
        bounds = (
            (start, shift(start, outer, step)),
            (shift(start, inner, step), shift(end, -inner, step)),
            (shift(end, -outer, step), end),
        )
    return Period(*bounds[part.value - 1])


def _divisions(period: Period) -> tuple[Grain, int]:
    """The longest unit that divides a period into three or more, and into how many."""
    start, end, _ = period
    if start.day == end.day:
        count = (end.year - start.year) * 12 + end.month - start.month
        if count >= 36 and count % 12 == 0:
            return Grain.YEAR, count // 12
        if count >= 3:
            return Grain.MONTH, count
    return Grain.DAY, (end - start).days


def half_of(rank: int, when: When) -> When | None:
    if rank not in (1, 2, LAST) or when.unit is Grain.DAY:
        return None

    def half(period: Period) -> Period:
        middle = _middle(period)
        return Period(period.start, middle) if rank == 1 else Period(middle, period.end)

    return derive(when, half)


def _middle(period: Period) -> date:
    step, count = _divisions(period)
    if count % 2:
        step, count = Grain.DAY, (period.end - period.start).days
    return shift(period.start, count // 2, step)


def nth_unit(rank: int, unit: Grain, when: When) -> When | None:
    """As in "the first week of May". A week belongs where its Thursday is, as in ISO 8601."""
    if not _divides(unit, when):
        return None

    def pick(period: Period) -> Period:
        if unit is Grain.WEEK:
            return containing(nth_in(rank, weekdays(3), period).start, unit)
        start = shift(period.end, -1, unit) if rank == LAST else shift(period.start, rank - 1, unit)
        if not period.holds(start):
            raise ValueError("the period has too few of them")
        return starting(start, unit)

    return derive(when, pick, unit)


def nth_weekday(rank: int, weekday: Recurring, when: When) -> When | None:
    if not _divides(Grain.WEEK, when):
        return None
    return derive(when, lambda period: nth_in(rank, weekday, period), weekday.unit)


def nth_in(rank: int, weekday: Recurring, period: Period) -> Period:
    if rank == LAST:
        found = weekday.begun_by(period.end - DAY)
    else:
        found = weekday.first_from(shift(period.start, rank - 1, Grain.WEEK))
    if not period.holds(found.start):
        raise ValueError("the period has too few of them")
    return found


def edge_of(rank: int, count: int, unit: Grain, when: When) -> When | None:
    """As in "the first ten days of May"."""
    if rank not in (1, LAST) or not _divides(unit, when):
        return None
    if rank == LAST:
        return derive(when, lambda p: Period(shift(p.end, -count, unit), p.end))
    return derive(when, lambda p: Period(p.start, shift(p.start, count, unit)))


def _divides(unit: Grain, when: When) -> bool:
    return unit >= Grain.DAY and (when.unit is None or unit < when.unit)


def weekend_of(when: When) -> When | None:
    """The weekend of a week, or the one nearest to a day, joined to it if they touch."""
    if when.unit not in (Grain.DAY, Grain.WEEK):
        return None

    def nearest(period: Period) -> Period:
        weekend = weekdays(5, 2).begun_by(period.end + 2 * DAY)
        if period.unit is Grain.DAY and period.start <= weekend.end and weekend.start <= period.end:
            return Period(min(weekend.start, period.start), max(weekend.end, period.end))
        return weekend

    return derive(when, nearest)
