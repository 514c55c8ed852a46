"""Find the time phrases of a text."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta

from planner.window import Window

_DAYS = {"yesterday": -1, "today": 0, "tomorrow": 1}
_DAY = re.compile(rf"\b(?ai:{'|'.join(_DAYS)})\b")


@dataclass(frozen=True, slots=True)
class TimePhrase:
    """`text[start:end]`, preposition included, and the window that it means."""

    start: int
    end: int
    window: Window


def find_time_phrases(text: str, now: datetime) -> tuple[TimePhrase, ...]:
    """Return the time phrases of `text` in order. Days begin in the zone of `now`."""
    midnight = now.replace(hour=0, minute=0, second=0, microsecond=0, fold=0)
    phrases = []
    for match in _DAY.finditer(text):
        since = midnight + timedelta(_DAYS[match[0].lower()])
        phrases.append(TimePhrase(*match.span(), Window(since, since + timedelta(1))))
    return tuple(phrases)
