"""Checks on callers' arguments. Each names the argument and what it should have been."""

import math
import reprlib
from numbers import Integral, Real

from planner.errors import InputError

# Names end up in database index keys.
MAX_NAME_LENGTH = 1000


def refusal(name: str, expected: str, value: object) -> InputError:
    return InputError(f"{name} must be {expected}, got {reprlib.repr(value)}")


def check_text(name: str, value: object, longest: int | None = None) -> str:
    if value is None:
        raise InputError(f"{name} is missing")
    if not isinstance(value, str) or not value.strip():
        raise refusal(name, "text that is not blank", value)
    if longest is not None and len(value) > longest:
        raise InputError(f"{name} has {len(value):,} characters; the limit is {longest:,}")
    return check_unicode(name, value)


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
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
        raise refusal(name, "a whole number, 1 or more", value)
    if most is not None and int(value) > most:
        raise refusal(name, f"at most {most:,}", value)
    return int(value)


def check_share(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise refusal(name, "a number from 0 to 1", value)
    return float(value)


def check_seconds(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise refusal(name, "a positive number of seconds", value)
    return float(value)


def check_flag(name: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise refusal(name, "True or False", value)
    return value
