"""Makes users' text safe to show in a terminal, 80 columns wide."""

import re
import textwrap
from unicodedata import east_asian_width

_WIDTH = 80
_PAD = "\0"  # which no printable text has
# Control characters, and the marks that reorder text on screen.
_UNPRINTABLE = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """`text` on one line, with nothing in it that a terminal would act on."""
    return " ".join(without_controls(text).split())


def clipped(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[:longest]}..."


def without_controls(text: str) -> str:
    """Tabs and line breaks stay."""
    return _UNPRINTABLE.sub("", text)


def wrapped(text: str, indent: str = "") -> str:
    plain = printable(text)
    # textwrap counts characters, so a wide one is padded. A line may end between the two.
    padded = "".join(_PAD * (east_asian_width(each) in ("W", "F")) + each for each in plain)
    return textwrap.fill(
        padded,
        _WIDTH - (padded != plain),
        initial_indent=indent,
        subsequent_indent=" " * max(len(indent), 4),
        break_on_hyphens=False,
    ).replace(_PAD, "")
