"""Checks on callers' arguments. Each names the argument and what it should have been."""

import json
import math
import reprlib
import sys
from numbers import Integral, Real
from typing import Any

from planner.errors import InputError

# Names end up in database index keys.
MAX_NAME_LENGTH = 1000

_LONGEST_WAIT = 1e9  # seconds, or 30 years; a thread cannot be told to wait for much longer
_BRIEF = reprlib.Repr()
_BRIEF.maxlevel, _BRIEF.maxstring, _BRIEF.maxother = 3, 80, 80


def refusal(name: str, expected: str, value: object) -> InputError:
    return InputError(f"{name} must be {expected}, got {brief(value)}")


def brief(value: object) -> str:
    """A repr that is short whatever the value."""
    try:
        return _BRIEF.repr(value)
    except ValueError:  # Python will not print an integer of thousands of digits
        return "an enormous number"


def check_text(name: str, value: object, longest: int | None = None) -> str:
    if value is None:
        raise InputError(f"{name} is missing")
    if not isinstance(value, str) or not value.strip():
        raise refusal(name, "text that is not blank", value)
    if longest is not None and len(value) > longest:
        raise InputError(f"{name} has {len(value):,} characters; the limit is {longest:,}")
    return value if value.isascii() else check_unicode(name, value)


def check_unicode(name: str, value: str) -> str:
    try:
        value.encode()
    except UnicodeEncodeError as error:
        raise InputError(f"{name} is not valid Unicode at character {error.start}") from None
    return value


def check_name(name: str, value: object) -> str:
    text = check_text(name, value, MAX_NAME_LENGTH)
    if "\0" in text:
        raise refusal(name, "free of NUL characters", value)
    return text


def check_count(name: str, value: object, most: int | None = None) -> int:
    if isinstance(value, bool) or not isinstance(value, (int, Integral)) or int(value) < 1:
        raise refusal(name, "a whole number, 1 or more", value)
    if most is not None and int(value) > most:
        raise refusal(name, f"at most {most:,}", value)
    return min(int(value), sys.maxsize)  # databases take no larger integer


def check_share(name: str, value: object) -> float:
    if not 0 <= (share := as_float(value)) <= 1:
        raise refusal(name, "a number from 0 to 1", value)
    return share


def check_seconds(name: str, value: object) -> float:
    if not 0 < (seconds := as_float(value)) < math.inf:
        raise refusal(name, "a positive number of seconds", value)
    return min(seconds, _LONGEST_WAIT)


def check_flag(name: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise refusal(name, "True or False", value)
    return value


def as_float(value: object) -> float:
    """`value` as a float. Anything else becomes NaN, which fails every range check."""
    try:
        return float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    except OverflowError:
        return math.nan


def json_from(name: str, text: str | None) -> Any:
    try:
        return None if text is None else json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f'{name} must be JSON, such as \'{{"actor": "Bo"}}\': {error}') from None
