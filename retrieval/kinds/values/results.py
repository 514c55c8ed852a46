"""What `memory.values` returns."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from executors.vectors import Vectors


@dataclass(frozen=True, kw_only=True)
class Experience:
    """An experience as a member of a cluster. `text` and `vector` are of the cluster's axis."""

    id: str
    text: str
    time: datetime
    vector: Vectors = field(compare=False, repr=False)
    payload: dict[str, Any] = field(hash=False)  # what `add_experience` was given, but its time
    weight: float


@dataclass(frozen=True, kw_only=True)
class Cluster:
    cluster_id: str
    axis: str
    label: int
    centroid: Vectors = field(compare=False, repr=False)  # the weighted mean of unit vectors
    member_ids: list[str] = field(hash=False)  # in the order in which they were added
    size: int
    avg_weight: float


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


@dataclass(frozen=True, kw_only=True)
class Value:
    """A lesson, with its cluster as it was when the lesson was stored."""

    id: str  # of its record
    text: str
    time: datetime
    axis: str
    cluster_id: str
    member_ids: list[str] = field(hash=False)
    validation: Validation | None  # None once `update` has changed the text or the figures
