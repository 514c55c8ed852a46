"""Adapters and one-step meanings that keep each row of the grammar short."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from planner.timephrases import named, relative
from planner.timephrases.chart import Rule
from planner.timephrases.lexicon import LONE_YEARS
from planner.timephrases.periods import Period, Unit, When, containing
from planner.timephrases.relative import Amount
from planner.window import Window


def timeless(meaning: Callable[..., object]) -> Callable[..., object]:
    """Adapt a meaning that does not depend on now."""
    return lambda _now, *values: meaning(*values)


def always(value: object) -> Callable[..., object]:
    return lambda *_: value


def last_value(*values: object) -> object:
    return values[-1]


def this_unit(now: datetime, unit: Unit) -> Period | None:
    return containing(now.date(), unit) if unit >= Unit.DAY else None


def today(now: datetime) -> Period:
    return relative.day_from_today(now, 0)


def one(unit: Unit) -> Amount:
    return Amount(1, 1, unit)


def spoken_year(number: int) -> Period | None:
    return named.year(number) if number in LONE_YEARS else None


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
