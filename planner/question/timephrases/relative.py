"""Times that depend on now or on another time: shifts and distances.

As in `named`, None declines the words and ValueError says that they name no real time.
"""

from datetime import UTC, date, datetime, timedelta
from typing import NamedTuple

from planner.question.timephrases.named import Stage, part_of
from planner.question.timephrases.periods import (
    DAY,
    DAYS_IN,
    MONTHS_IN,
    Grain,
    Period,
    Recurring,
    When,
    at,
    containing,
    one_day,
    resolve,
    shift,
)
from planner.times import Window

_CLOCK = {Grain.MINUTE: timedelta(minutes=1), Grain.HOUR: timedelta(hours=1)}
# How far a rounded distance may be off: half a unit, and half a week for a fortnight.
_MARGIN_DAYS = {Grain.DAY: 0, Grain.WEEK: 3, Grain.FORTNIGHT: 3}
_MARGIN_DAYS |= {unit: int(months / 12 * 365.25 / 2) for unit, months in MONTHS_IN.items()}


class Amount(NamedTuple):
    """From `least` to `most` units; the two differ in "a few days".

    `months` come on top of days or weeks, into which they cannot be converted.
    """

    least: int
    most: int
    unit: Grain
    months: int = 0

    def move(self, day: date, sign: int, count: int) -> date:
        """Go `count` units and the months from `day`."""
        return shift(shift(day, sign * self.months, Grain.MONTH), sign * count, self.unit)


def one(unit: Grain) -> Amount:
    return Amount(1, 1, unit)


def total(first: Amount, second: Amount) -> Amount | None:
    """As in "2 years and 3 months", in the shorter unit."""
    for sizes in ({Grain.HOUR: 60, Grain.MINUTE: 1}, DAYS_IN, MONTHS_IN):
        if first.unit > second.unit and first.unit in sizes and second.unit in sizes:
            ratio = sizes[first.unit] // sizes[second.unit]
            least, most = first.least * ratio + second.least, first.most * ratio + second.most
            return None if second.months else Amount(least, most, second.unit, first.months)
    if first.unit in MONTHS_IN and second.unit in DAYS_IN and first.least == first.most:
        return None if second.months else second._replace(months=first.most * MONTHS_IN[first.unit])
    return None


def and_a_half(count: int, unit: Grain) -> Amount | None:
    finer = {Grain.HOUR: (60, Grain.MINUTE), Grain.YEAR: (12, Grain.MONTH)}
    if unit not in finer:
        return Amount(count, count + 1, unit)
    ratio, unit = finer[unit]
    count = count * ratio + ratio // 2
    return Amount(count, count, unit)


def this_unit(now: datetime, unit: Grain) -> Period | None:
    return containing(now.date(), unit) if unit >= Grain.DAY else None


def shifted_unit(now: datetime, step: int, unit: Grain) -> Period | None:
    """As in "last month". Nobody calls yesterday "last day", and "last minute" is an idiom."""
    if unit < Grain.WEEK:
        return None
    return containing(shift(now.date(), step, unit), unit)


def shifted(now: datetime, step: int, when: When) -> Period | None:
    """As in "last Friday", "this summer" and "next May"."""
    if isinstance(when, Period):
        return None
    today = now.date()
    if step < 0:
        # "Last Friday" is never yesterday, which people call "yesterday".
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
    period, tomorrow = resolve(when, now.date()), now.date() + DAY
    return Period(period.start, tomorrow) if period.start < tomorrow < period.end else period


def remainder(now: datetime, when: When) -> Period:
    """The days of a period from today on."""
    today = now.date()
    period = resolve(when, today)
    return Period(today, period.end) if period.start < today < period.end else period


def earlier(now: datetime, when: When) -> When:
    """Before today in "earlier this week", but the first days in "earlier last week"."""
    period = resolve(when, now.date())
    if period.start < now.date() < period.end:
        return Period(period.start, now.date())
    return so_far(now, period) if period.holds(now.date()) else part_of(Stage.EARLY, period)


def later(now: datetime, when: When) -> When:
    period = resolve(when, now.date())
    return remainder(now, period) if period.holds(now.date()) else part_of(Stage.LATE, period)


def rolling(now: datetime, sign: int, amount: Amount) -> Period | Window:
    """As in "the past 7 days": today, and that many whole days before or after it."""
    if amount.unit in _CLOCK:
        minute = _this_minute(now)
        far = minute + sign * amount.most * _CLOCK[amount.unit]
        return Window(min(minute, far), max(minute, far) + _CLOCK[Grain.MINUTE])
    today = now.date()
    first, last = sorted((today, amount.move(today, sign, amount.most)))
    if amount.unit is Grain.QUARTER and sign < 0:
        # Quarters are reporting periods, and are counted whole.
        return Period(containing(first, Grain.QUARTER).start, containing(last, Grain.QUARTER).start)
    return Period(first, last + DAY)


def past(now: datetime, amount: Amount) -> Period | Window:
    return rolling(now, -1, amount)


def working_days(now: datetime, count: int) -> Period:
    """As in "the past 3 business days". Holidays are not known."""
    weeks, rest = divmod(count, 5)
    first = shift(now.date(), -weeks, Grain.WEEK)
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
    margin = size / 2 if amount.unit is Grain.HOUR else size * max(1, amount.most // 4)
    return Window(first - margin, last + margin + _CLOCK[Grain.MINUTE])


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
    """As in "2 weeks before May 8". Counted from an exact day, the result is exact too."""
    if amount.unit in _CLOCK:
        return None
    start, end, unit = resolve(anchor, now.date())
    if unit is None or amount.unit < unit:
        return _around(start if sign < 0 else end - DAY, sign, amount)
    first, last = sorted(amount.move(start, sign, count) for count in (amount.least, amount.most))
    return Period(first, shift(last, 1, unit), unit if first == last else None)


def beyond(now: datetime, amount: Amount, sign: int, anchor: When) -> Window | None:
    """As in "more than 2 weeks before May 8"."""
    if amount.unit in _CLOCK:
        return None
    period = resolve(anchor, now.date())
    edge = at(amount.move(period.start if sign < 0 else period.end, sign, amount.least), now)
    return Window(None, edge) if sign < 0 else Window(edge, None)


def adjacent_unit(now: datetime, unit: Grain, sign: int, anchor: When) -> Period | None:
    """As in "the week before May 8": one unit that touches the anchor."""
    if unit in _CLOCK:
        return None
    start, end, _ = resolve(anchor, now.date())
    first, last = (shift(start, -1, unit), start) if sign < 0 else (end, shift(end, 1, unit))
    return Period(first, last, unit if containing(first, unit).start == first else None)


def adjacent(now: datetime, when: Recurring, sign: int, anchor: When) -> Period:
    """As in "the Friday before May 8"."""
    period = resolve(anchor, now.date())
    return when.ended_by(period.start) if sign < 0 else when.first_from(period.end)


def unit_of(now: datetime, unit: Grain, anchor: When) -> Period | None:
    """As in "the week of May 8" and "the month of May"."""
    if unit in _CLOCK or anchor.unit is None or anchor.unit > unit:
        return None
    return containing(resolve(anchor, now.date()).start, unit)


def lasting(now: datetime, amount: Amount, anchor: When) -> Period | None:
    """As in "2 weeks starting May 8"."""
    if amount.unit in _CLOCK:
        return None
    start = resolve(anchor, now.date()).start
    return Period(start, amount.move(start, 1, amount.most))


def hours_of(now: datetime, when: When, hours: tuple[int, int]) -> Window | None:
    if when.unit is not Grain.DAY:
        return None
    day = resolve(when, now.date()).start
    return Window(at(day, now, hours[0]), at(day, now, hours[1]))


def day_from_today(now: datetime, days: int = 0) -> Period:
    return one_day(now.date() + timedelta(days))


def day_hours(now: datetime, days: int, hours: tuple[int, int]) -> Window | None:
    return hours_of(now, day_from_today(now, days), hours)


def minute_of(now: datetime, timestamp: str) -> Window:
    moment = datetime.fromisoformat(timestamp).replace(second=0, microsecond=0)
    moment = moment.replace(tzinfo=moment.tzinfo or now.tzinfo).astimezone(UTC)
    return Window(moment, moment + timedelta(minutes=1))


def date_nearby(now: datetime, weekday: Recurring, a: int, b: int) -> Period | None:
    """As in "Friday 3-6". These could be hours, unless they name a Friday within a week of now."""
    for days in range(-7, 8):
        day = day_from_today(now, days)
        if {a, b} == {day.start.month, day.start.day} and weekday.begun_by(day.start) == day:
            return day
    return None


def on_its_weekday(now: datetime, weekday: Recurring, when: When) -> When | None:
    """As in "Friday - May 8", which is a span unless May 8 is a Friday."""
    day = resolve(when, now.date())
    return when if weekday.begun_by(day.start) == day else None


def listed_day(now: datetime, day: int, other: When) -> Period | None:
    """The 8th in "8 and 9 May"."""
    period = resolve(other, now.date())
    if period.unit is not Grain.DAY or not 0 < day < period.start.day:
        return None
    return one_day(period.start.replace(day=day))
