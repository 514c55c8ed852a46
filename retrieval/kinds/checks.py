"""A check that several kinds need."""

from contextlib import suppress
from numbers import Real

from planner.checks import refusal

_LARGEST = 1e100  # no sum or product of such numbers overflows


def check_number(
    name: str, value: object, least: float = -_LARGEST, most: float = _LARGEST
) -> float:
    with suppress(OverflowError):
        if isinstance(value, Real) and not isinstance(value, bool):
            number = float(value)
            if least <= number <= most:
                return number
    raise refusal(name, f"a number from {least:g} to {most:g}", value)
