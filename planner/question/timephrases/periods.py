"""Calendar arithmetic on whole days. Zones enter only when days become a window."""

from calendar import monthrange
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date, datetime, timedelta
from enum import IntEnum
from typing import NamedTuple

from planner.times import Window

DAY = timedelta(days=1)

# Long enough for February 29 to come round, or a Sunday the 31st.
_MOST_CYCLES = 28


class Grain(IntEnum):
    """Units of time, from short to long."""

    MINUTE = 1
    HOUR = 2
    DAY = 3
    WEEK = 4
    FORTNIGHT = 5
    MONTH = 6
    QUARTER = 7
    YEAR = 8
    DECADE = 9
    CENTURY = 10


DAYS_IN = {Grain.DAY: 1, Grain.WEEK: 7, Grain.FORTNIGHT: 14}
MONTHS_IN = {
    Grain.MONTH: 1,
    Grain.QUARTER: 3,
    Grain.YEAR: 12,
    Grain.DECADE: 120,
    Grain.CENTURY: 1200,
}


class Period(NamedTuple):
    """The days from `start` up to, not including, `end`. `unit` is set if they make one unit."""

    start: date
    end: date
    unit: Grain | None = None

    def holds(self, day: date) -> bool:
        return self.start <= day < self.end


class Recurring(NamedTuple):
    """A period that comes round once a `cycle`, such as "May 8" or "Friday".

    `within` maps the first day of a cycle to the occurrence in it. It raises ValueError if there
    is none.
    """

    cycle: Grain
    within: Callable[[date], Period]
    unit: Grain | None = None

    @property
    def is_weekday(self) -> bool:
        return self.cycle is Grain.WEEK and self.unit is Grain.DAY

    def occurrences(self, day: date, step: int) -> Iterator[Period]:
        """From the cycle that holds `day`, forwards (step 1) or backwards (step -1)."""
        start = containing(day, self.cycle).start
        for _ in range(_MOST_CYCLES):
            with suppress(ValueError):
                yield self.within(start)
            start = shift(start, step, self.cycle)
        raise ValueError("no such date")

    def begun_by(self, day: date) -> Period:
        return next(period for period in self.occurrences(day, -1) if period.start <= day)

    def ended_by(self, day: date) -> Period:
        return next(period for period in self.occurrences(day, -1) if period.end <= day)

    def first_from(self, day: date) -> Period:
        return next(period for period in self.occurrences(day, 1) if period.start >= day)


When = Period | Recurring


def shift(day: date, count: int, unit: Grain) -> date:
    """Move by whole units. A day that the target month lacks becomes its last."""
    if unit in DAYS_IN:
        return day + timedelta(count * DAYS_IN[unit])
    year, month = divmod(day.year * 12 + day.month - 1 + count * MONTHS_IN[unit], 12)
    return date(year, month + 1, min(day.day, monthrange(year, month + 1)[1]))


def starting(day: date, unit: Grain) -> Period:
    return Period(day, shift(day, 1, unit), unit)


def one_day(day: date) -> Period:
    return Period(day, day + DAY, Grain.DAY)


def containing(day: date, unit: Grain) -> Period:
    """The calendar unit that holds `day`. Weeks start on Monday."""
    if unit is Grain.DAY:
        return one_day(day)
    if unit in DAYS_IN:
        return starting(day - timedelta(day.weekday()), unit)
    months = day.year * 12 + day.month - 1
    year, month = divmod(months - months % MONTHS_IN[unit], 12)
    return starting(date(year, month + 1, 1), unit)


def derive(when: When, change: Callable[[Period], Period], unit: Grain | None = None) -> When:
    """Apply `change` to a period, or to every occurrence of a recurring one."""
    if isinstance(when, Period):
        return change(when)
    return Recurring(when.cycle, lambda start: change(when.within(start)), unit)


def resolve(when: When, today: date) -> Period:
    """Resolve a recurring period to its latest occurrence that has begun: memories are past.

    A weekday is never today, which people call "today".
    """
    if isinstance(when, Period):
        return when
    return when.ended_by(today) if when.is_weekday else when.begun_by(today)


def at(day: date, now: datetime, hour: int = 0) -> datetime:
    """The wall-clock `hour` of `day` in the zone of `now`; it may run into the next day.

    With fold 0, a repeated hour is taken the first time and a skipped one is the moment of the
    change, so consecutive days always meet.
    """
    return datetime(day.year, day.month, day.day, tzinfo=now.tzinfo) + timedelta(hours=hour)


def to_window(when: When | Window, now: datetime) -> Window:
    if isinstance(when, Window):
        return when
    period = resolve(when, now.date())
    return Window(at(period.start, now), at(period.end, now))
