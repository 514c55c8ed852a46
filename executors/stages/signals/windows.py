"""The time that the question names."""

from executors.candidates import Candidates
from executors.stages.signals.base import Feature, Features, RankingSignal


def measure(candidates: Candidates) -> Features:
    if not (asked := candidates.reading.windows):
        return {}
    return {"in_window": candidates.during(asked), "near_window": candidates.near_window}


SIGNAL = RankingSignal(
    "windows",
    measure,
    [
        Feature("in_window", "its time is in the window", "in the time asked about"),
        Feature("near_window", "its time is within `Settings.window_margins` of the window"),
    ],
)
