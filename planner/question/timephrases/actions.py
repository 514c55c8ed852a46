"""Adapters and one-step meanings that keep each row of the grammar short."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from planner.question.timephrases import named, relative
from planner.question.timephrases.chart import Rule
from planner.question.timephrases.lexicon import LONE_YEARS, YEARS
from planner.question.timephrases.named import Stage
from planner.question.timephrases.periods import (
    Grain,
    Period,
    Recurring,
    When,
    containing,
    one_day,
    resolve,
)
from planner.question.timephrases.relative import Amount
from planner.window import Window


def no_clock(meaning: Callable[..., object]) -> Callable[..., object]:
    """Adapt a meaning that does not depend on now."""
    return lambda _now, *values: meaning(*values)


def always(value: object) -> Callable[..., object]:
    return lambda *_: value


def last_value(*values: object) -> object:
    return values[-1]


def this_unit(now: datetime, unit: Grain) -> Period | None:
    return containing(now.date(), unit) if unit >= Grain.DAY else None


def today(now: datetime) -> Period:
    return relative.day_from_today(now, 0)


def one(unit: Grain) -> Amount:
    return Amount(1, 1, unit)


def spoken_year(number: int) -> Period | None:
    return named.year(number) if number in LONE_YEARS else None


def spoken_full_year(_now: datetime, hundreds: int, rest: int = 0) -> Period | None:
    number = 100 * hundreds + rest
    return named.year(number) if number in YEARS and (10 <= rest < 100 or not rest) else None


def part(_now: datetime, which: Stage, when: When) -> When:
    """As in "the start of May"."""
    return named.end_of(when) if which is Stage.LATE else named.part_of(which, when)


def date_nearby(now: datetime, weekday: Recurring, a: int, b: int) -> Period | None:
    """As in "Friday 3-6". These could be hours, unless they name a Friday within a week of now."""
    for days in range(-7, 8):
        day = one_day(now.date() + timedelta(days))
        if {a, b} == {day.start.month, day.start.day} and weekday.begun_by(day.start) == day:
            return day
    return None


def on_its_weekday(now: datetime, weekday: Recurring, when: When) -> When | None:
    """As in "Friday - May 8", which is a span unless May 8 is a Friday."""
    day = resolve(when, now.date())
    return when if weekday.begun_by(day.start) == day else None


def spelt_day(_now: datetime, month: When, day: int, ones: int = 0) -> When | None:
    """As in "May twenty-one"."""
    return named.day_in(month, day + ones) if day + ones <= 31 and ones < 10 else None


def listed_day(now: datetime, day: int, other: When) -> Period | None:
    """The 8th in "8 and 9 May"."""
    period = resolve(other, now.date())
    if period.unit is not Grain.DAY or not 0 < day < period.start.day:
        return None
    return one_day(period.start.replace(day=day))


def quarter(number: int) -> When | None:
    return named.months(3 * number - 2, 3) if 1 <= number <= 4 else None


def half_year(number: int) -> When | None:
    return named.months(6 * number - 5, 6) if 1 <= number <= 2 else None


def full_date(_now: datetime, day: int, month: When, year: Period) -> When | None:
    return named.inside(named.day_in(month, day), year)


def minute_of(now: datetime, timestamp: str) -> Window:
    moment = datetime.fromisoformat(timestamp).replace(second=0, microsecond=0)
    moment = moment.replace(tzinfo=moment.tzinfo or now.tzinfo).astimezone(UTC)
    return Window(moment, moment + timedelta(minutes=1))


def day_hours(now: datetime, days: int, hours: tuple[int, int]) -> Window | None:
    return relative.hours_of(now, relative.day_from_today(now, days), hours)


def by_length(pattern: str, meaning: Callable[..., object]) -> list[Rule]:
    """Rules for a form that is a PERIOD in days and longer units, and a TIME in shorter ones."""

    def only(kind: type) -> Callable[..., object]:
        return lambda *values: found if isinstance(found := meaning(*values), kind) else None

    return [Rule("PERIOD", pattern, only(Period)), Rule("TIME", pattern, only(Window))]


def past(now: datetime, amount: Amount) -> Period | Window:
    return relative.rolling(now, -1, amount)
