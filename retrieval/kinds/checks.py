"""The range check for numbers that several kinds share."""

from planner.checks import as_float, refusal

_LARGEST = 1e100  # no sum or product of such numbers overflows


def check_number(
    name: str, value: object, least: float = -_LARGEST, most: float = _LARGEST
) -> float:
    if not least <= (number := as_float(value)) <= most:
        raise refusal(name, f"a number from {least:g} to {most:g}", value)
    return number
