"""The records that a question such as "how many times" counts."""

from executors.arrays import Mask
from executors.candidates import Candidates
from executors.stages.signals.base import Feature, Features, RankingSignal
from planner.classes import QuestionClass

_NEARLY_THE_BEST = 0.9
_LEAST_COUNTED = 0.5  # share of the question's words


def measure(candidates: Candidates) -> Features:
    counting = candidates.reading.is_a(QuestionClass.AGGREGATION)
    return {"counted": counted(candidates)} if counting else {}


def counted(candidates: Candidates) -> Mask:
    reading, fits = candidates.reading, candidates.in_scope
    if reading.terms and not reading.vague:
        shares = candidates.subject_share()
        fits = fits & (shares >= max(_NEARLY_THE_BEST * shares.max(initial=0), _LEAST_COUNTED))
    # A summary would make one occasion count twice.
    return fits if candidates.is_summary is None else fits & ~candidates.is_summary


SIGNAL = RankingSignal(
    "aggregation",
    measure,
    [Feature("counted", "an aggregation counts it", "counts as a match", weight=2.0)],
)
