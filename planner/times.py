"""Reads the times and zones that callers pass, and counts times in milliseconds since 1970."""

from datetime import UTC, date, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from planner.checks import brief, refusal
from planner.errors import InputError

TimeLike = datetime | date | str
ZoneLike = tzinfo | str

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)


def read_zone(zone: ZoneLike) -> tzinfo:
    if isinstance(zone, tzinfo):
        return zone
    try:
        return UTC if zone == "UTC" else ZoneInfo(zone)
    except (ZoneInfoNotFoundError, ValueError, TypeError, OSError):
        raise InputError(
            f"unknown time zone {brief(zone)}: use a name like 'Europe/Paris'"
        ) from None


def read_time(value: object, zone: tzinfo, name: str = "time") -> datetime:
    """Return `value` in UTC, cut to milliseconds. A time with no zone is read in `zone`."""
    try:
        if isinstance(value, datetime):
            moment = value
        elif isinstance(value, date | str):
            moment = datetime.fromisoformat(str(value).strip())
        else:
            raise ValueError
        moment = (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC)
    except (ValueError, OverflowError):
        raise refusal(name, "a datetime or ISO 8601 text like '2026-03-09T10:00Z'", value) from None
    excess = moment.microsecond % 1000
    return moment - timedelta(0, 0, excess) if excess else moment


def to_milliseconds(moment: datetime) -> int:
    """Milliseconds since 1970, rounded up so that a finer bound compares correctly."""
    return -((_EPOCH - moment) // _MILLISECOND)


def from_milliseconds(count: int) -> datetime:
    return _EPOCH + count * _MILLISECOND


def in_zone(time: datetime, tz: tzinfo) -> datetime:
    """Convert for display. A time that would leave the calendar keeps its zone."""
    try:
        return time.astimezone(tz)
    except OverflowError:
        return time
