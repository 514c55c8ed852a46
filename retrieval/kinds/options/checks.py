"""Checks on what callers say of an option."""

from contextlib import suppress
from numbers import Real

from planner.checks import check_name, refusal
from planner.errors import InputError
from retrieval.reserved import OPTION

# Even with every character escaped, it leaves room for the states in a record's metadata.
MAX_PAYLOAD_LENGTH = 100_000
_LARGEST = 1e100  # no sum or product of such numbers overflows


def check_id(value: object) -> str:
    """An option's id, which may be given as that of its record."""
    id = check_name("id", value).removeprefix(OPTION.prefix)
    if id.startswith(OPTION.prefix):
        raise refusal("id", f"free of a second {OPTION.prefix!r}", value)
    return check_name("id", id)


def check_payload(value: object) -> bytes:
    if not isinstance(value, bytes | bytearray | memoryview):
        raise refusal("payload", "bytes", value)
    if len(payload := bytes(value)) > MAX_PAYLOAD_LENGTH:
        raise InputError(f"payload has {len(payload):,} bytes; the limit is {MAX_PAYLOAD_LENGTH:,}")
    return payload


def check_number(
    name: str, value: object, least: float = -_LARGEST, most: float = _LARGEST
) -> float:
    with suppress(OverflowError):
        if isinstance(value, Real) and not isinstance(value, bool):
            number = float(value)
            if least <= number <= most:
                return number
    raise refusal(name, f"a number from {least:g} to {most:g}", value)
