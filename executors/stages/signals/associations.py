"""The names that the graph links to those in the question.

A linked name stands in for the name in the question, at a discount: what Ana said of a subject
comes before what her friend did.
"""

import numpy as np

from executors.arrays import Floats
from executors.candidates import Candidates
from executors.stages.signals.actors import worth_of_speaker
from executors.stages.signals.base import Feature, Features, RankingSignal


def measure(candidates: Candidates) -> Features:
    return {"associated": _earned(candidates).max(axis=0)} if candidates.linked else {}


def is_associated(candidates: Candidates, at: int) -> bool:
    """Whether only a link ties the candidate to the names in the question."""
    return any(linked[at] for linked in candidates.linked) and not candidates.involved[at]


def _earned(candidates: Candidates) -> Floats:
    """A line for each association: what the name in the question would earn, times its strength."""
    plan = candidates.plan
    as_actor, as_name = worth_of_speaker(candidates), plan.settings.weights.name
    sources = (way.source for way in plan.reading.associations)
    worths = [[as_actor if plan.catalog.actors_named(name) else as_name] for name in sources]
    return np.asarray(np.array(candidates.linked) * ~candidates.involved * worths)


def _path(candidates: Candidates, at: int) -> str:
    return f"linked: {candidates.reading.associations[_earned(candidates)[:, at].argmax()]}"


SIGNAL = RankingSignal(
    "hops",
    measure,
    [Feature("associated", "the log-odds of the name that it is linked to", _path, 1e-12, 0.85)],
)
