"""The turns around a candidate. An answer may repeat none of the words of its question."""

import numpy as np

from executors.arrays import padded
from executors.candidates import Candidates
from executors.stages.signals.base import Feature, Features, RankingSignal
from planner.text.analysis import Trait


def measure(candidates: Candidates) -> Features:
    if not candidates.pool.adjacent[0]:
        return {}
    held, (all_before, all_after) = candidates.held, candidates.adjacent
    before, after = all_before[:-1], all_after[:-1]
    relevance = candidates.relevance * candidates.brevity
    asking, relevance = padded(relevance * candidates.has(Trait.ASKS)), padded(relevance)
    supplied = np.maximum(padded(held).take(before, axis=1) - held, 0)
    return {
        "answers_match": asking[before],
        "completes_match": (candidates.importance * candidates.brevity).dot(supplied),
        "before_match": relevance[after],
        "two_after_match": relevance[all_before[before]],
    }


SIGNAL = RankingSignal(
    "neighbours",
    measure,
    [
        Feature(
            "answers_match",
            "the turn before matches, and asks something",
            "answers a matching question",
            why_from=0.5,
        ),
        Feature(
            "completes_match", "the turn before has the words that it lacks", "follows a match", 0.3
        ),
        Feature("before_match", "the turn after matches", "precedes a match", 0.5),
        Feature("two_after_match", "the turn two before matches, often the same speaker's"),
    ],
)
