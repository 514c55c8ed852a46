"""Signals from who said it, where, when, and what the caller prefers."""

import math
from datetime import datetime, timedelta, tzinfo
from itertools import repeat

import numpy as np

from executors.stages.matching import Matches
from executors.stages.signals.content import Features
from executors.text_cache import remembering
from planner.question.timephrases import find_time_phrases
from planner.window import Window

# Reading dates is slow, so it is done for the likeliest candidates and the start of their text.
_ENTRIES_READ = 40
_TEXT_READ = 600
_SLACK = timedelta(hours=12)


def actors(matches: Matches) -> Features:
    reading = matches.plan.reading
    features: Features = {}
    if reading.actors:
        features["actor"] = matches.involved
        features["actor_in_group"] = np.where(matches.involved, _group_size(matches), 0)
        features["speaker"] = matches.among(matches.actors, reading.actors[:1])
    if reading.threads:
        features["thread"] = matches.among(matches.threads, reading.threads)
    return features


def worth_of_actor(matches: Matches) -> float:
    """The log-odds that a record gains from being by the actor whom the question names."""
    weights = matches.plan.settings.weights
    return weights.actor + weights.speaker + weights.actor_in_group * _group_size(matches)


def _group_size(matches: Matches) -> float:
    """`actor` is fitted on two people. With more, each of the others is that much less likely."""
    others = len(matches.plan.catalog.actors) - len(matches.plan.reading.actors)
    return math.log(max(others, 1))


def windows(matches: Matches) -> Features:
    if not (asked := matches.plan.reading.windows):
        return {}
    return {"in_window": matches.during(asked), "near_window": matches.near_window}


def own_dates(matches: Matches) -> Features:
    """A record that says "last Friday" belongs to that day as well as to its own."""
    plan = matches.plan
    if not plan.reading.windows:
        return {}
    asked = [window.widened(_SLACK, _SLACK) for window in plan.reading.windows]
    likely = matches.relevance + matches.near_window / 2 + matches.involved / 4
    fits = np.zeros(len(matches))
    for row in np.argsort(-likely, kind="stable")[:_ENTRIES_READ].tolist():
        entry = matches.entries[row]
        for told in _told(entry.text[:_TEXT_READ], entry.time, plan.request.tz):
            # 1 if what is told lies within what is asked, and less as it gets vaguer than that.
            fits[row] = max(fits[row], (max(map(told.overlap, asked)) / told.length) ** 0.5)
    return {"own_date": fits}


def preferences(matches: Matches) -> Features:
    plan = matches.plan
    features: Features = {}
    if prefer := plan.request.prefer:
        features["preferred"] = np.fromiter(map(prefer.matches, matches.entries), bool)
    if plan.kinds:
        worth = {kind: 1 - rank / len(plan.kinds) for rank, kind in enumerate(plan.kinds)}
        name = "asked_kind" if plan.request.kinds or plan.reading.kinds else "routed_kind"
        features[name] = np.fromiter(map(worth.get, matches.column("kind"), repeat(0)), np.float64)
    if matches.restating is not None:
        unasked = ~matches.among(matches.column("kind"), plan.kinds)
        features["restates"] = matches.restating & unasked
    return features


@remembering(4096)
def _told(text: str, time: datetime | None, tz: tzinfo) -> tuple[Window, ...]:
    if time is None or not 1 < time.year < 9999:
        return ()
    return tuple(phrase.window for phrase in find_time_phrases(text, time.astimezone(tz)))
