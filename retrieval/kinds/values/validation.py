"""Decides whether a lesson lies near enough to a cluster."""

from dataclasses import dataclass

import numpy as np

from executors.vectors import Vectors, unit_rows

_ROUNDING = 1e-6  # float32 error must not reject a text that equals every member's


@dataclass(frozen=True, kw_only=True)
class Validation:
    """The distances (1 - cosine) of a lesson and of a cluster's members from the centroid."""

    valid: bool
    similarity: float
    reason: str
    candidate_distance: float
    mean_distance: float
    std_distance: float
    threshold: float


def validate(
    candidate: Vectors, members: Vectors, centroid: Vectors, deviations: float
) -> Validation:
    """`candidate` and each of `members` have unit length."""
    direction = unit_rows(centroid)
    distances = (1 - members @ direction).clip(0, 2)
    distance = float(np.clip(1 - candidate @ direction, 0, 2))
    mean, std = float(distances.mean()), float(distances.std())
    threshold = mean + deviations * std
    valid = distance <= threshold + _ROUNDING
    return Validation(
        valid=valid,
        similarity=1 - distance,
        reason=(
            f"its distance from the centroid, {distance:.3f}, is {'within' if valid else 'beyond'} "
            f"the threshold of {threshold:.3f} (the members' mean of {mean:.3f}, plus "
            f"{deviations:g} x their standard deviation of {std:.3f})"
        ),
        candidate_distance=distance,
        mean_distance=mean,
        std_distance=std,
        threshold=threshold,
    )
