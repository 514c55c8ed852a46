"""A record that says "last Friday" belongs to that day as well as to its own."""

from datetime import timedelta, tzinfo

import numpy as np

from executors.candidates import Candidates
from executors.stages.signals.base import Feature, Features, RankingSignal, no_features
from executors.stores.table.records import NO_TIME
from executors.text_cache import cached_by_text
from planner.question.timephrases import find_time_phrases
from planner.times import Window, from_milliseconds

# Reading dates is slow, so it is done for the likeliest candidates and the start of their text.
_CANDIDATES_READ = 40
_TEXT_READ = 600
_SLACK = timedelta(hours=12)


def measure(candidates: Candidates) -> Features:
    if not (windows := candidates.reading.windows):
        return {}
    asked, tz = [each.widened(_SLACK, _SLACK) for each in windows], candidates.plan.request.tz
    likely = candidates.relevance + candidates.near_window / 2 + candidates.involved / 4
    fits = np.zeros(len(candidates))
    for at in np.argsort(-likely, kind="stable")[:_CANDIDATES_READ].tolist():
        record = candidates.record(at)
        for told in _windows_told(record.text[:_TEXT_READ], record.time, tz):
            # 1 if what is told lies within what is asked, and less as it gets vaguer than that.
            fits[at] = max(fits[at], (max(map(told.overlap, asked)) / told.length) ** 0.5)
    return {"own_date": fits}


@cached_by_text
def _windows_told(text: str, milliseconds: int, tz: tzinfo) -> tuple[Window, ...]:
    if milliseconds == NO_TIME or not 1 < (time := from_milliseconds(milliseconds)).year < 9999:
        return ()
    return tuple(phrase.window for phrase in find_time_phrases(text, time.astimezone(tz)))


SIGNAL = RankingSignal(
    "own_dates",
    measure,
    [
        Feature(
            "own_date",
            "its own words date it to the window",
            "its words date it to the time asked about",
            why_from=0.5,
        )
    ],
    estimate=no_features,
)
