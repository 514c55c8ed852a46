"""Holidays, as recurring days."""

from datetime import date, timedelta

from dateutil.easter import easter

from planner.question.timephrases.named import LAST, day_of_year, months, nth_in, weekdays
from planner.question.timephrases.periods import Grain, Period, Recurring, one_day


def _from_easter(days: int) -> Recurring:
    def within(start: date) -> Period:
        return one_day(easter(start.year) + timedelta(days))

    return Recurring(Grain.YEAR, within, Grain.DAY)


def _floating(rank: int, weekday: int, number: int, offset: int = 0) -> Recurring:
    """`offset` days after the `rank`th `weekday` of month `number`."""

    def within(start: date) -> Period:
        found = nth_in(rank, weekdays(weekday), months(number).within(start))
        return one_day(found.start + timedelta(offset))

    return Recurring(Grain.YEAR, within, Grain.DAY)


# Keyed by grammar pattern. Where countries differ, the date is that of the United States.
HOLIDAYS = {
    "new year|years 's? day": day_of_year(1, 1),
    "new year|years 's? eve": day_of_year(12, 31),
    "valentine|valentines 's? day": day_of_year(2, 14),
    "st|saint patrick|patricks 's? day": day_of_year(3, 17),
    "good friday": _from_easter(-2),
    "easter sunday|day?": _from_easter(0),
    "easter monday": _from_easter(1),
    "earth day": day_of_year(4, 22),
    "international workers|worker '|'s? day": day_of_year(5, 1),
    "mother|mothers '|'s? day": _floating(2, 6, 5),
    "father|fathers '|'s? day": _floating(3, 6, 6),
    "veteran|veterans '|'s? day": day_of_year(11, 11),
    "memorial day": _floating(LAST, 0, 5),
    "juneteenth": day_of_year(6, 19),
    "independence day": day_of_year(7, 4),
    "labor day": _floating(1, 0, 9),
    "halloween": day_of_year(10, 31),
    "thanksgiving day?": _floating(4, 3, 11),
    "black friday": _floating(4, 3, 11, offset=1),
    "cyber monday": _floating(4, 3, 11, offset=4),
    "christmas|xmas eve": day_of_year(12, 24),
    "christmas|xmas day?": day_of_year(12, 25),
    "boxing day": day_of_year(12, 26),
}
