"""Makes users' text safe to show to a model, or in a terminal 80 columns wide."""

import json
import re
import textwrap
from unicodedata import east_asian_width

from executors.records import RecordFields
from planner.fields import PUBLIC

WIDTH = 80
_PAD = "\0"  # which no printable text has
# Control characters, lone surrogates, and what Unicode calls default ignorable: characters that
# show as nothing, such as tags, which can spell out an instruction that only a model sees.
_HIDDEN = re.compile(
    "[\x00-\x08\x0e-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f"
    "\u200b-\u200f\u202a-\u202e\u2060-\u206f\u3164\ud800-\udfff\ufe00-\ufe0f\ufeff\uffa0"
    "\ufff0-\ufffb\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff]+"
)
# Joiners and selectors, which shape the character before them in emoji and in some scripts.
_SHAPING = {"\ufe0f\u200d", *"\u200c\u200d\ufe0e\ufe0f\u180b\u180c\u180d\u180e\u180f"}
_KEYCAP = "\u20e3"


def restriction(record: RecordFields) -> str | None:
    """Such as "private" or "group: ops, hr". None for a public record."""
    if record.visibility == PUBLIC:
        return None
    return record.visibility + f": {', '.join(record.audience)}" * bool(record.audience)


def printable(text: str) -> str:
    """`text` on one line, with nothing in it that a terminal would act on."""
    return " ".join(without_controls(text).split())


def clipped(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[:longest]}..."


def without_controls(text: str, *, escape: bool = False) -> str:
    """Also without invisible characters. Tabs, line breaks and what shapes a letter or emoji stay.

    With `escape` they are spelt as in JSON instead: without them, an id could be another record's.
    """

    def replacement(run: re.Match[str]) -> str:
        before = text[max(run.start() - 1, 0) : run.start()]
        if run[0] in _SHAPING and (not before.isascii() or text.startswith(_KEYCAP, run.end())):
            return run[0]
        return json.dumps(run[0])[1:-1] if escape else ""

    return _HIDDEN.sub(replacement, text)


def wrapped(text: str, indent: str = "") -> str:
    plain = printable(text)
    # textwrap counts characters, so a wide one is padded. A line may end between the two.
    padded = "".join(_PAD * _is_wide(each) + each for each in plain)
    return textwrap.fill(
        padded,
        WIDTH - (padded != plain),
        initial_indent=indent,
        subsequent_indent=" " * max(len(indent), 4),
        break_on_hyphens=False,
    ).replace(_PAD, "")


def width_of(text: str) -> int:
    """In a terminal's columns."""
    return len(text) + sum(map(_is_wide, text))


def _is_wide(character: str) -> bool:
    return east_asian_width(character) in ("W", "F")
