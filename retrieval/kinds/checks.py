"""The checks on numbers that several kinds share, and the types of settings that apply them."""

from functools import partial
from typing import Annotated

from planner.checks import as_float, check_count, check_share, refusal

_LARGEST = 1e100  # no sum or product of such numbers overflows


def check_number(
    name: str, value: object, least: float = -_LARGEST, most: float = _LARGEST
) -> float:
    if not least <= (number := as_float(value)) <= most:
        raise refusal(name, f"a number from {least:g} to {most:g}", value)
    return number


Count = Annotated[int, check_count]
Number = Annotated[float, check_number]
NonNegative = Annotated[float, partial(check_number, least=0)]
Share = Annotated[float, check_share]
