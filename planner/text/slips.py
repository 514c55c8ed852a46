"""The words that a mistyped word may have been meant for."""

from collections.abc import Iterator
from string import ascii_lowercase

_LONGEST = 30  # letters


def intended_words(typed: str) -> Iterator[str]:
    """Every word that one slip turns into `typed`, the likeliest sort of slip first.

    The shorter a word, the more others are one letter from it, so the fewer slips it is allowed.
    Few slips are in the first letter.
    """
    if (length := len(typed)) > _LONGEST:
        return
    cuts = [(typed[:at], typed[at:]) for at in range(length + 1)]
    yield from (a + b[1] + b[0] + b[2:] for a, b in cuts[:-2] if b[0] != b[1])
    if length >= 5:
        yield from (a + letter + b for a, b in cuts[1:] for letter in ascii_lowercase)
    if length >= 6:
        yield from (a + b[1:] for a, b in cuts[1:-1])
        yield from (a + c + b[1:] for a, b in cuts[1:-1] for c in ascii_lowercase if c != b[0])
