"""What every reader gives: a record's fields as the file has them, and where they stand."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from planner.errors import InputError


class Entry(NamedTuple):
    place: str  # such as "log.csv, line 7"
    fields: dict[str, Any]
    native: bool = False  # a line of JSON Lines that is a record by itself
    known_by: dict[str, Any] | None = None  # what makes its id, if not all its fields


@contextmanager
def located(place: str) -> Iterator[None]:
    """Put `place` before the message of any InputError."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
