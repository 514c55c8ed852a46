"""Windows of time, the times and zones that callers pass, and milliseconds since 1970."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from planner.checks import brief, refusal
from planner.errors import InputError

TimeLike = datetime | date | str
ZoneLike = tzinfo | str

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)
_EARLIEST = datetime.min.replace(tzinfo=UTC)
_LATEST = datetime.max.replace(tzinfo=UTC)


@dataclass(frozen=True, slots=True)
class Window:
    """From `since` (inclusive) to `until` (exclusive), held in UTC. None leaves an end open."""

    since: datetime | None = None
    until: datetime | None = None

    def __post_init__(self) -> None:
        # Python compares times of one zone by the wall clock, which daylight saving makes wrong.
        for end in ("since", "until"):
            if (moment := getattr(self, end)) is not None:
                object.__setattr__(self, end, moment.astimezone(UTC))
        if self.since and self.until and self.since >= self.until:
            raise InputError(f"since must be before until, got {self}")

    def __contains__(self, moment: datetime) -> bool:
        return (not self.since or self.since <= moment) and (not self.until or moment < self.until)

    def __str__(self) -> str:
        since, until = (
            end.strftime("%Y-%m-%d %H:%M") if end else "..." for end in (self.since, self.until)
        )
        return f"{since} to {until} UTC"

    @property
    def length(self) -> timedelta:
        return (self.until or _LATEST) - (self.since or _EARLIEST)

    def overlap(self, other: "Window") -> timedelta:
        start = max(self.since or _EARLIEST, other.since or _EARLIEST)
        end = min(self.until or _LATEST, other.until or _LATEST)
        return max(end - start, timedelta())

    def widened(self, before: timedelta, after: timedelta) -> "Window":
        """Move each end outwards; one that would leave the calendar becomes open."""
        since, until = self.since, self.until
        return Window(
            since - before if since and since - _EARLIEST > before else None,
            until + after if until and _LATEST - until > after else None,
        )


def hull(windows: Sequence[Window]) -> Window:
    """The smallest window that contains all of `windows`."""
    starts = [window.since for window in windows if window.since]
    ends = [window.until for window in windows if window.until]
    return Window(
        min(starts) if len(starts) == len(windows) else None,
        max(ends) if len(ends) == len(windows) else None,
    )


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
