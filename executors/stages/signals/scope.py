"""Signals from who said it, where, when, and what the caller prefers."""

import re
from datetime import datetime, timedelta, tzinfo
from functools import lru_cache

import numpy as np

from executors.found import Entry
from executors.stages.matching import Matches
from executors.stages.signals.content import Features
from planner.english import word_set
from planner.text import fold, tokens
from planner.timephrases import find_time_phrases
from planner.window import Window

_GREETINGS = word_set("hey hi hello thanks you dear wow oh yo yeah congrats")
_TEXT_READ = 2000  # characters in which a record's own dates are looked for


def actors(matches: Matches) -> Features:
    reading = matches.plan.reading
    features = {}
    if reading.actors:
        features["actor"] = np.array([involves(e, reading.actors) for e in matches.entries], float)
    if reading.threads:
        features["thread"] = np.array([e.thread in reading.threads for e in matches.entries], float)
    return features


def involves(entry: Entry, names: tuple[str, ...]) -> bool:
    """Whether one of these actors said it or is spoken of. Being spoken to does not count."""
    if entry.actor in names:
        return True
    text = fold(entry.text)
    for match in _spoken_of(names).finditer(text):
        before = text[max(match.start() - 12, 0) : match.start()].split()
        if not before or not (before[-1].endswith(",") or before[-1] in _GREETINGS):
            return True
    return False


def windows(matches: Matches) -> Features:
    reading = matches.plan.reading
    if not reading.windows:
        return {}
    padded = [each.widened(*matches.plan.settings.window_margins) for each in reading.windows]
    times = [entry.time for entry in matches.entries]
    return {
        name: np.array([bool(t and any(t in span for span in spans)) for t in times], float)
        for name, spans in (("in_window", reading.windows), ("near_window", padded))
    }


def own_dates(matches: Matches) -> Features:
    """A record that says "last Friday" belongs to that day as well as to its own."""
    asked, tz = matches.plan.reading.windows, matches.plan.request.tz
    if not asked:
        return {}
    fits = [
        max(
            (_fit(told, window) for told in _told(e.text, e.time, tz) for window in asked),
            default=0,
        )
        if e.time
        else 0
        for e in matches.entries
    ]
    return {"own_date": np.array(fits, float)}


def preferences(matches: Matches) -> Features:
    plan, features = matches.plan, {}
    if prefer := plan.request.prefer:
        features["preferred"] = np.array([prefer.matches(e) for e in matches.entries], float)
    if plan.kinds:
        worth = {kind: 1 - rank / len(plan.kinds) for rank, kind in enumerate(plan.kinds)}
        name = "asked_kind" if plan.request.kinds or plan.reading.kinds else "routed_kind"
        features[name] = np.array([worth.get(e.kind or "", 0) for e in matches.entries], float)
    return features


@lru_cache(maxsize=256)
def _spoken_of(names: tuple[str, ...]) -> re.Pattern[str]:
    firsts = "|".join(re.escape(word) for name in names for word in tokens(name)[:1])
    return re.compile(rf"\b(?:{firsts})(?!\w)(?![,!?])")


def _told(text: str, time: datetime, tz: tzinfo) -> list[Window]:
    if not 1 < time.year < 9999:
        return []
    return [each.window for each in find_time_phrases(text[:_TEXT_READ], time.astimezone(tz))]


def _fit(told: Window, asked: Window) -> float:
    """1 if what is told lies within what is asked, falling as it gets vaguer than that."""
    overlap = told.overlap(asked.widened(timedelta(hours=12), timedelta(hours=12)))
    return float((overlap / told.length) ** 0.5)
