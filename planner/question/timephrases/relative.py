"""Times that depend on now or on another time: shifts and distances.

As in `named`, None declines the words and ValueError says that they name no real time.
"""

from datetime import UTC, date, datetime, timedelta
from typing import NamedTuple

from planner.question.timephrases.named import Part, part_of
from planner.question.timephrases.periods import (
    DAY,
    DAYS_IN,
    MONTHS_IN,
    Period,
    Recurring,
    Unit,
    When,
    at,
    containing,
    one_day,
    settle,
    shift,
)
from planner.window import Window

_CLOCK = {Unit.MINUTE: timedelta(minutes=1), Unit.HOUR: timedelta(hours=1)}
_MARGIN_DAYS = {
    Unit.DAY: 0,
    Unit.WEEK: 3,
    Unit.FORTNIGHT: 3,
    Unit.MONTH: 15,
    Unit.QUARTER: 45,
    Unit.YEAR: 182,
    Unit.DECADE: 1826,
    Unit.CENTURY: 18262,
}


class Amount(NamedTuple):
    """From `least` to `most` units; the two differ in "a few days".

    `months` come on top of days or weeks, into which they cannot be converted.
    """

    least: int
    most: int
    unit: Unit
    months: int = 0

    def move(self, day: date, sign: int, count: int) -> date:
        """Go `count` units and the months from `day`."""
        return shift(shift(day, sign * self.months, Unit.MONTH), sign * count, self.unit)


def total(first: Amount, second: Amount) -> Amount | None:
    """As in "2 years and 3 months", in the shorter unit."""
    for sizes in ({Unit.HOUR: 60, Unit.MINUTE: 1}, DAYS_IN, MONTHS_IN):
        if first.unit > second.unit and first.unit in sizes and second.unit in sizes:
            ratio = sizes[first.unit] // sizes[second.unit]
            least, most = first.least * ratio + second.least, first.most * ratio + second.most
            return None if second.months else Amount(least, most, second.unit, first.months)
    if first.unit in MONTHS_IN and second.unit in DAYS_IN and first.least == first.most:
        return None if second.months else second._replace(months=first.most * MONTHS_IN[first.unit])
    return None


def and_a_half(count: int, unit: Unit) -> Amount | None:
    finer = {Unit.HOUR: (60, Unit.MINUTE), Unit.YEAR: (12, Unit.MONTH)}
    if unit not in finer:
        return Amount(count, count + 1, unit)
    ratio, unit = finer[unit]
    count = count * ratio + ratio // 2
    return Amount(count, count, unit)


def shifted_unit(now: datetime, step: int, unit: Unit) -> Period | None:
    """As in "last month". Nobody calls yesterday "last day", and "last minute" is an idiom."""
    if unit < Unit.WEEK:
        return None
    return containing(shift(now.date(), step, unit), unit)


def shifted(now: datetime, step: int, when: When) -> Period | None:
    """As in "last Friday", "this summer" and "next May"."""
    if isinstance(when, Period):
        return None
    today = now.date()
    if step < 0:
        # Whoever means yesterday says so.
        return when.ended_by(today - DAY if when.is_weekday else today)
    if step > 0:
        return when.first_from(today + DAY)
    latest = when.begun_by(today)
    return latest if today < latest.end else when.within(containing(today, when.cycle).start)


def just_past(now: datetime, when: Recurring) -> Period:
    """As in "this past Friday", which can be yesterday."""
    return when.ended_by(now.date())


def before_last(now: datetime, when: Recurring) -> Period | None:
    last = shifted(now, -1, when)
    return last and when.ended_by(last.start)


def so_far(now: datetime, when: When) -> Period:
    """The days of a period up to and including today."""
    period, tomorrow = settle(when, now.date()), now.date() + DAY
    return Period(period.start, tomorrow) if period.start < tomorrow < period.end else period


def remainder(now: datetime, when: When) -> Period:
    """The days of a period from today on."""
    today = now.date()
    period = settle(when, today)
    return Period(today, period.end) if period.start < today < period.end else period


def earlier(now: datetime, when: When) -> When:
    """Before today in "earlier this week", but the first days in "earlier last week"."""
    period = settle(when, now.date())
    if period.start < now.date() < period.end:
        return Period(period.start, now.date())
    return so_far(now, period) if _holds(period, now) else part_of(Part.EARLY, period)


def later(now: datetime, when: When) -> When:
    period = settle(when, now.date())
    return remainder(now, period) if _holds(period, now) else part_of(Part.LATE, period)


def _holds(period: Period, now: datetime) -> bool:
    return period.start <= now.date() < period.end


def rolling(now: datetime, sign: int, amount: Amount) -> Period | Window:
    """As in "the past 7 days": today, and that many whole days before or after it."""
    if amount.unit in _CLOCK:
        minute = _this_minute(now)
        far = minute + sign * amount.most * _CLOCK[amount.unit]
        return Window(min(minute, far), max(minute, far) + _CLOCK[Unit.MINUTE])
    today = now.date()
    first, last = sorted((today, amount.move(today, sign, amount.most)))
    if amount.unit is Unit.QUARTER and sign < 0:
        # Quarters are reporting periods, and are counted whole.
        return Period(containing(first, Unit.QUARTER).start, containing(last, Unit.QUARTER).start)
    return Period(first, last + DAY)


def working_days(now: datetime, count: int) -> Period:
    """As in "the past 3 business days". Holidays are not known."""
    weeks, rest = divmod(count, 5)
    first = shift(now.date(), -weeks, Unit.WEEK)
    while rest:
        first -= DAY
        rest -= first.weekday() < 5
    return Period(first, now.date() + DAY)


def away(now: datetime, sign: int, amount: Amount) -> Period | Window:
    """As in "3 weeks ago". People round, so this reaches half a unit to either side."""
    if amount.unit not in _CLOCK:
        return _around(now.date(), sign, amount)
    size, minute = _CLOCK[amount.unit], _this_minute(now)
    first, last = sorted(minute + sign * count * size for count in (amount.least, amount.most))
    # Minutes are rounded too, to fives and tens.
    margin = size / 2 if amount.unit is Unit.HOUR else size * max(1, amount.most // 4)
    return Window(first - margin, last + margin + _CLOCK[Unit.MINUTE])


def _around(day: date, sign: int, amount: Amount) -> Period:
    first, last = sorted(amount.move(day, sign, count) for count in (amount.least, amount.most))
    margin = timedelta(_MARGIN_DAYS[amount.unit])
    if first == last and not margin:
        return one_day(first)
    return Period(first - margin, last + margin + DAY)


def _this_minute(now: datetime) -> datetime:
    # In UTC, because arithmetic in a zone follows the wall clock across daylight saving.
    return now.astimezone(UTC).replace(second=0, microsecond=0)


def further_than(now: datetime, amount: Amount) -> Window:
    """As in "more than 2 weeks ago"."""
    if amount.unit in _CLOCK:
        return Window(None, _this_minute(now) - amount.least * _CLOCK[amount.unit])
    return Window(None, at(amount.move(now.date(), -1, amount.least), now))


def offset(now: datetime, amount: Amount, sign: int, anchor: When) -> Period | None:
    """As in "2 weeks before May 8". Whoever counts from a named day means a day."""
    if amount.unit in _CLOCK:
        return None
    start, end, unit = settle(anchor, now.date())
    if unit is None or amount.unit < unit:
        return _around(start if sign < 0 else end - DAY, sign, amount)
    first, last = sorted(amount.move(start, sign, count) for count in (amount.least, amount.most))
    return Period(first, shift(last, 1, unit), unit if first == last else None)


def beyond(now: datetime, amount: Amount, sign: int, anchor: When) -> Window | None:
    """As in "more than 2 weeks before May 8"."""
    if amount.unit in _CLOCK:
        return None
    period = settle(anchor, now.date())
    edge = at(amount.move(period.start if sign < 0 else period.end, sign, amount.least), now)
    return Window(None, edge) if sign < 0 else Window(edge, None)


def adjacent_unit(now: datetime, unit: Unit, sign: int, anchor: When) -> Period | None:
    """As in "the week before May 8": one unit that touches the anchor."""
    if unit in _CLOCK:
        return None
    start, end, _ = settle(anchor, now.date())
    first, last = (shift(start, -1, unit), start) if sign < 0 else (end, shift(end, 1, unit))
    return Period(first, last, unit if containing(first, unit).start == first else None)


def adjacent(now: datetime, when: Recurring, sign: int, anchor: When) -> Period:
    """As in "the Friday before May 8"."""
    period = settle(anchor, now.date())
    return when.ended_by(period.start) if sign < 0 else when.first_from(period.end)


def unit_of(now: datetime, unit: Unit, anchor: When) -> Period | None:
    """As in "the week of May 8" and "the month of May"."""
    if unit in _CLOCK or anchor.unit is None or anchor.unit > unit:
        return None
    return containing(settle(anchor, now.date()).start, unit)


def lasting(now: datetime, amount: Amount, anchor: When) -> Period | None:
    """As in "2 weeks starting May 8"."""
    if amount.unit in _CLOCK:
        return None
    start = settle(anchor, now.date()).start
    return Period(start, amount.move(start, 1, amount.most))


def hours_of(now: datetime, when: When, hours: tuple[int, int]) -> Window | None:
    if when.unit is not Unit.DAY:
        return None
    day = settle(when, now.date()).start
    return Window(at(day, now, hours[0]), at(day, now, hours[1]))


def day_from_today(now: datetime, days: int) -> Period:
    return one_day(now.date() + timedelta(days))
