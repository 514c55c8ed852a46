"""The records and kinds of record that the caller or the question prefers."""

import numpy as np

from executors.candidates import Candidates
from executors.stages.signals.base import Feature, Features, RankingSignal


def measure(candidates: Candidates) -> Features:
    plan, kinds = candidates.plan, candidates.table.labels["kind"]
    features: Features = {}
    if plan.request.prefer:
        features["preferred"] = candidates.passing(plan.request.prefer)
    if any(map(kinds.__contains__, plan.kinds)):
        worth, codes = np.zeros(len(candidates)), candidates.codes("kind")
        for rank, kind in enumerate(plan.kinds):
            worth[kinds.among(codes, [kind])] = 1 - rank / len(plan.kinds)
        name = "asked_kind" if plan.request.kinds or plan.reading.kinds else "routed_kind"
        features[name] = worth
    if candidates.is_summary is not None:
        features["restates"] = candidates.is_summary & ~candidates.labelled("kind", plan.kinds)
    return features


SIGNAL = RankingSignal(
    None,
    measure,
    [
        Feature("preferred", "it matches `prefer`", "preferred", weight=3.0),
        Feature(
            "asked_kind",
            "its place in `kinds`, or among those in the question",
            "of a kind asked for",
            weight=3.0,
        ),
        Feature("routed_kind", "its place among the kinds for the question's class", weight=0.2),
        Feature("restates", "it is a summary, and none was asked for", weight=-2.0),
    ],
)
