"""The settings of values."""

from dataclasses import dataclass

from planner.checks import check_count, check_share, refusal
from retrieval.backend.kind import KindSettings
from retrieval.kinds.checks import check_number

TIERS = ("gold", "silver", "bronze", "abandoned")


@dataclass(frozen=True, kw_only=True)
class ValueSettings(KindSettings):
    """Pass in `Memory(kind_settings=[...])`. Distances are 1 - cosine."""

    min_cluster_size: int = 5
    min_samples: int = 3
    max_distance: float = 0.65  # a member has `min_samples` within this, itself included
    max_spread: float = 0.75  # the mean distance between any two branches of a cluster
    min_separation: float = 0.15  # the silhouette at which a tight group's parts are clusters
    deviations: float = 0.5  # standard deviations by which a lesson may exceed the mean distance
    gold: float = 1.0
    silver: float = 0.8
    bronze: float = 0.5
    abandoned: float = 0.2
    default_weight: float = 0.5

    def __post_init__(self) -> None:
        check_count("min_samples", self.min_samples)
        if check_count("min_cluster_size", self.min_cluster_size) < 2:
            raise refusal("min_cluster_size", "2 or more", self.min_cluster_size)
        for name in ("max_distance", "max_spread", "min_separation"):
            check_share(name, getattr(self, name))
        for name in (*TIERS, "default_weight"):
            if not check_share(name, getattr(self, name)):
                raise refusal(name, "more than 0", getattr(self, name))
        check_number("deviations", self.deviations, least=0)

    def weight(self, tier: object) -> float:
        return float(getattr(self, str(tier)) if tier in TIERS else self.default_weight)
