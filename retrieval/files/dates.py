"""Reads the times in a file, however they are spelled, and never guesses at day and month."""

import re
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from decimal import Decimal
from enum import StrEnum

from planner.checks import refusal
from planner.errors import InputError
from planner.times import from_milliseconds

_NUMERIC_DATE = re.compile(r"(?<![\d:./-])(\d\d?)([-./]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?![\d:])")
_IS_UNAMBIGUOUS = re.compile(
    r"^\d{4}|\d{4}-\d\d-|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", re.IGNORECASE
)
# dateutil reads "GMT+1" as POSIX does, an hour behind; JavaScript also appends the zone's name.
_ZONE_WORDS = re.compile(r"(?:GMT|UTC)(?=[-+]\d)|\([^()]*\)$")
_NUMBER = re.compile(r"(\d+)(?:\.\d+)?", re.ASCII)
_LONGEST = 100

_TICKS_PER_SECOND = {9: 1, 10: 1, 13: 10**3, 16: 10**6, 19: 10**9}  # by the number of digits
_SPREADSHEET_EPOCH = datetime.fromisoformat("1899-12-30")
# dateutil fills missing parts from a default, so parsing with two defaults reveals a partial date.
_DEFAULTS = datetime.fromisoformat("2000-01-01"), datetime.fromisoformat("2004-03-03")


class DateOrder(StrEnum):
    DAY_FIRST = "day-first"
    MONTH_FIRST = "month-first"


class DateParser:
    """Parses the times of one file. Call `notice` on all of them before `read` on any."""

    def __init__(self, order: DateOrder | None, *, spreadsheet: bool) -> None:
        self._order = order
        self._settled_by = "--date-order"
        self._spreadsheet = spreadsheet

    def notice(self, value: object, place: str) -> None:
        """Learn the file's order of day and month from an unambiguous date like 25/03/2026."""
        if not (isinstance(value, str) and (date := _NUMERIC_DATE.search(value))):
            return
        first, second = int(date[1]), int(date[3])
        if (first > 12) == (second > 12):
            return
        order = DateOrder.DAY_FIRST if first > 12 else DateOrder.MONTH_FIRST
        if self._order is None:
            self._order, self._settled_by = order, f"{date[0]!r} ({place})"
        elif order is not self._order:
            raise InputError(f"{date[0]!r} is {order}, but {self._settled_by} is {self._order}")

    def read(self, value: object, *, native: bool = False) -> datetime:
        """Naive if the file gave no zone. For a `native` record, ISO 8601 is tried first."""
        text = str(value).strip()
        if native and isinstance(value, str) and not text.isdigit():
            with suppress(ValueError):
                return datetime.fromisoformat(text)
        if type(value) in (str, int, float) and len(text) <= _LONGEST:
            spelled = _NUMERIC_DATE.sub(self._year_first, text, 1)
            with suppress(ValueError, ArithmeticError):
                return self._from_number(text) or _from_words(spelled)
        examples = "'2026-03-09T10:00Z', '9 Mar 2026 10:00 +0100' or seconds since 1970"
        raise refusal("time", f"a full date with an offset or no zone, like {examples}", value)

    def _year_first(self, date: re.Match[str]) -> str:
        day, month, year = int(date[1]), int(date[3]), int(date[4])
        if self._order is None and day != month and max(day, month) <= 12:
            raise InputError(
                f"in {date[0]!r}, either the day or the month may come first: "
                "pass --date-order day-first or --date-order month-first"
            )
        if self._order is DateOrder.MONTH_FIRST:
            day, month = month, day
        if len(date[4]) == 2:
            year += 2000 if year < 69 else 1900  # as POSIX has it
        return f"{year:04}-{month:02}-{day:02}"

    def _from_number(self, text: str) -> datetime | None:
        digits = len(number[1]) if (number := _NUMBER.fullmatch(text)) else None
        if digits in _TICKS_PER_SECOND:
            milliseconds = Decimal(text) * 1000 / _TICKS_PER_SECOND[digits]
            return from_milliseconds(int(milliseconds))
        if digits == 5 and self._spreadsheet:
            return _SPREADSHEET_EPOCH + timedelta(seconds=round(float(text) * 86_400))
        if digits not in (None, 8, 12, 14):  # those are like 20260309, with or without a time
            raise ValueError
        return None


def _from_words(text: str) -> datetime:
    from dateutil.parser import parse

    if not text.isdigit():
        with suppress(ValueError):
            return datetime.fromisoformat(text)
    if not _IS_UNAMBIGUOUS.search(text):
        raise ValueError
    text = _ZONE_WORDS.sub("", text)
    one, other = (parse(text, default=each, tzinfos=_zone) for each in _DEFAULTS)
    if one != other:
        raise ValueError
    return one


def _zone(name: str | None, offset: int | None) -> timezone | None:
    if name and offset is None:  # such as IST, which three countries use
        raise ValueError
    return None if offset is None else timezone(timedelta(seconds=offset))
