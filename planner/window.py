"""A stretch of time."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from planner.errors import InputError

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
