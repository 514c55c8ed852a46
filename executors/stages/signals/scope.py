"""Signals from who said it, where, when, and what the caller prefers."""

from datetime import datetime, timedelta, tzinfo

import numpy as np

from executors.stages.matching import Matches
from executors.stages.signals.content import Features
from planner.timephrases import find_time_phrases
from planner.window import Window

_TEXT_READ = 2000  # characters in which a record's own dates are looked for


def actors(matches: Matches) -> Features:
    reading, entries = matches.plan.reading, matches.entries
    features = {}
    if reading.actors:
        features["actor"] = matches.involved.astype(np.float64)
        # `actor` is fitted on two people. With more, each of the others is that much less likely.
        others = len(matches.plan.catalog.actors) - len(reading.actors)
        features["actor_in_group"] = features["actor"] * np.log(max(others, 1))
        features["speaker"] = np.array([e.actor == reading.actors[0] for e in entries], np.float64)
    if reading.threads:
        features["thread"] = np.array([e.thread in reading.threads for e in entries], np.float64)
    return features


def windows(matches: Matches) -> Features:
    if not (asked := matches.plan.reading.windows):
        return {}
    return {
        "in_window": matches.during(asked).astype(np.float64),
        "near_window": matches.near_window.astype(np.float64),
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


def _told(text: str, time: datetime, tz: tzinfo) -> list[Window]:
    if not 1 < time.year < 9999:
        return []
    return [each.window for each in find_time_phrases(text[:_TEXT_READ], time.astimezone(tz))]


def _fit(told: Window, asked: Window) -> float:
    """1 if what is told lies within what is asked, falling as it gets vaguer than that."""
    overlap = told.overlap(asked.widened(timedelta(hours=12), timedelta(hours=12)))
    return float((overlap / told.length) ** 0.5)
