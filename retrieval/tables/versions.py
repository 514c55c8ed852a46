"""The version of the tables' schema. A minor step only adds, and a major one breaks."""

import datetime
from dataclasses import dataclass

from planner.checks import brief, refusal
from planner.errors import InputError
from retrieval.grammar.errors import SchemaError


class VersionMismatch(InputError):  # noqa: N818
    """The rows were written under a schema that this release cannot read."""


@dataclass(frozen=True, order=True)
class SchemaVersion:
    """A version, and the day on which it was fixed, as YYYY-MM-DD."""

    major: int
    minor: int
    date: str

    def __post_init__(self) -> None:
        for name, number in (("major", self.major), ("minor", self.minor)):
            if type(number) is not int or number < 0:
                raise SchemaError(f"{name} must be a whole number, 0 or more, got {brief(number)}")
        if not _is_date(self.date):
            raise SchemaError(f"date must be like 2025-09-20, got {brief(self.date)}")

    def __str__(self) -> str:
        return f"{self.major}.{self.minor} ({self.date})"


def _is_date(text: str) -> bool:
    try:
        return datetime.date.fromisoformat(text).isoformat() == text
    except (TypeError, ValueError):
        return False


SCHEMA_V = SchemaVersion(0, 1, "2025-09-20")


def is_compatible(version: SchemaVersion) -> bool:
    """Whether no breaking step lies between this version and `SCHEMA_V`."""
    if not isinstance(version, SchemaVersion):
        raise refusal("version", "a SchemaVersion", version)
    return version.major == SCHEMA_V.major


def is_successor_of(candidate: SchemaVersion, current: SchemaVersion) -> bool:
    """Whether `candidate` is the very next version: 0.2 or 1.0 after 0.1."""
    steps = ((current.major, current.minor + 1), (current.major + 1, 0))
    return (candidate.major, candidate.minor) in steps


def require_compatible(version: SchemaVersion, source: str) -> None:
    """Raise VersionMismatch unless the rows of `source`, which has this version, can be read."""
    if not is_compatible(version):
        raise VersionMismatch(
            f"{source} has schema version {version}, but this release reads {SCHEMA_V.major}.x"
        )
