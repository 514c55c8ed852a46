"""The settings of values."""

from dataclasses import dataclass

from planner.checks import refusal
from retrieval.backend.kind import KindSettings
from retrieval.kinds.checks import Count, NonNegative, Share

TIERS = ("gold", "silver", "bronze", "abandoned")


@dataclass(frozen=True, kw_only=True)
class ValueSettings(KindSettings):
    """Pass in `Memory(kind_settings=[...])`. Distances are 1 - cosine."""

    min_cluster_size: Count = 5
    min_samples: Count = 3
    max_distance: Share = 0.65  # a member has `min_samples` within this, itself included
    max_spread: Share = 0.75  # the mean distance between any two branches of a cluster
    min_separation: Share = 0.15  # the silhouette at which a tight group's parts are clusters
    deviations: NonNegative = (
        0.5  # standard deviations by which a lesson may exceed the mean distance
    )
    gold: Share = 1.0
    silver: Share = 0.8
    bronze: Share = 0.5
    abandoned: Share = 0.2
    default_weight: Share = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.min_cluster_size < 2:
            raise refusal("min_cluster_size", "2 or more", self.min_cluster_size)
        for name in (*TIERS, "default_weight"):
            if not getattr(self, name):
                raise refusal(name, "more than 0", getattr(self, name))

    def weight(self, tier: object) -> float:
        return float(getattr(self, str(tier)) if tier in TIERS else self.default_weight)
