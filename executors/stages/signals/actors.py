"""The people and threads that the question names."""

import math
from functools import partial

from executors.candidates import Candidates
from executors.stages.signals.base import Feature, Features, RankingSignal


def measure(candidates: Candidates, *, speakers_only: bool = False) -> Features:
    """`speakers_only` saves reading the texts to see who is spoken of."""
    reading = candidates.reading
    features: Features = {}
    if reading.actors:
        involved = (
            candidates.labelled("actor", reading.actors) if speakers_only else candidates.involved
        )
        features["actor"] = involved
        features["speaker"] = candidates.labelled("actor", reading.actors[:1])
        if group_size := _group_size(candidates):
            features["actor_in_group"] = involved * group_size
    if reading.threads:
        features["thread"] = candidates.labelled("thread", reading.threads)
    return features


def worth_of_speaker(candidates: Candidates) -> float:
    """The log-odds that a record gains from being by the actor whom the question names."""
    weights = candidates.plan.settings.weights
    return weights.actor + weights.speaker + weights.actor_in_group * _group_size(candidates)


def _group_size(candidates: Candidates) -> float:
    """`actor` is fitted on two people. With more, each of the others is that much less likely."""
    others = len(candidates.plan.catalog.actors) - len(candidates.reading.actors)
    return math.log(max(others, 1))


def _involvement(candidates: Candidates, at: int) -> str:
    actor = candidates.record(at).actor
    return f"by {actor}" if actor in candidates.reading.actors else "about someone named"


SIGNAL = RankingSignal(
    "actors",
    measure,
    [
        Feature("actor", "an actor in the question said it or is spoken of", _involvement),
        Feature("speaker", "the first actor in the question said it"),
        Feature("actor_in_group", "`actor`, times the log of the number of others", weight=1.0),
        Feature("thread", "it is in a thread in the question", "in the thread named", weight=2.0),
    ],
    estimate=partial(measure, speakers_only=True),
)
