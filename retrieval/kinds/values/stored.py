"""Experiences, clusters and values, and the records that hold them, which are a stored format.

A record is identified by its id alone, because `update` may have changed its metadata.
"""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, fields
from datetime import datetime
from typing import Any

from xxhash import xxh3_64_hexdigest

from executors.stores.rows import Row
from executors.vectors import Vectors
from planner.checks import refusal
from retrieval.backend.kind import Reserved
from retrieval.kinds.values.validation import Validation
from retrieval.writing.drafts import new_id

EXPERIENCE = Reserved("experience")
VALUE = Reserved("value")
AXES = ("full", "strategy", "surprise", "root_cause")

_CLUSTER_ID = re.compile(f"({'|'.join(AXES)})_(0|[1-9][0-9]*)")
_VALUE_ID = re.compile(f"{VALUE.prefix}({_CLUSTER_ID.pattern}):[0-9a-f]+")
_LISTED_MEMBERS = 5000  # a record's metadata holds about 9,000 ids
_FIGURES = {each.name for each in fields(Validation)}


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
class Value:
    """A lesson, with its cluster as it was when the lesson was stored."""

    id: str  # of its record
    text: str
    time: datetime
    axis: str
    cluster_id: str
    member_ids: list[str] = field(hash=False)
    validation: Validation | None  # None once `update` has changed the text or the figures


def check_axis(axis: object) -> str:
    if not isinstance(axis, str) or axis not in AXES:
        raise refusal("axis", f"one of {', '.join(AXES)}", axis)
    return axis


def read_cluster_id(cluster_id: object) -> tuple[str, str]:
    """The axis and the label in a cluster's id."""
    if not isinstance(cluster_id, str) or not (found := _CLUSTER_ID.fullmatch(cluster_id)):
        raise refusal("cluster_id", "an axis and a label, like 'root_cause_1'", cluster_id)
    return found[1], found[2]


def record_id(axis: str, experience: str = "") -> str:
    """The axis comes first, so that its records are one range of ids."""
    return f"{EXPERIENCE.prefix}{axis}:{experience}"


def axis_and_experience(row: Row) -> tuple[str, str]:
    _, axis, experience = row.id.split(":", 2)
    return axis, experience


def experience_records(
    id: str, texts: Mapping[str, str], details: Mapping[str, Any]
) -> list[dict[str, Any]]:
    """A record for each axis, so that each text has its own vector."""
    given = {name: value for name, value in details.items() if value is not None}
    return [
        {
            "id": record_id(axis, id),
            "text": text,
            "kind": EXPERIENCE.kind,
            "metadata": {"experience": id, "axis": axis, **given},
        }
        for axis, text in texts.items()
    ]


def detail(row: Row, name: str) -> Any:
    return json.loads(row.metadata).get(name)


def payload(row: Row, all_axes: Iterable[Row]) -> dict[str, Any]:
    texts = {axis_and_experience(each)[0]: each.text for each in (*all_axes, row)}
    details = {name: detail(row, name) for name in ("domain", "confidence_tier", "metadata")}
    return {axis: texts.get(axis) for axis in AXES} | details


def value_record(
    text: str, cluster: Cluster, domain: str | None, validation: Validation
) -> dict[str, Any]:
    metadata = {
        "axis": cluster.axis,
        "cluster_id": cluster.cluster_id,
        **({"domain": domain} if domain else {}),
        "cluster_size": cluster.size,
        "member_ids": cluster.member_ids[-_LISTED_MEMBERS:],
        "validation": asdict(validation),
        "fingerprint": _fingerprint(text),
    }
    id = f"{VALUE.prefix}{cluster.cluster_id}:{new_id()}"
    return {"id": id, "text": text, "kind": VALUE.kind, "metadata": metadata}


def newest_values(rows: Iterable[Row]) -> list[Value]:
    """Rows that only share the prefix are left out."""
    values = [value_of(row) for row in rows if _VALUE_ID.fullmatch(row.id)]
    return sorted(values, key=lambda each: (each.time, each.id.rpartition(":")[2]), reverse=True)


def value_of(row: Row) -> Value:
    record, cluster_id = row.record(), row.id.split(":")[1]
    members, figures = record.metadata.get("member_ids"), record.metadata.get("validation")
    validation = None
    if record.metadata.get("fingerprint") == _fingerprint(record.text):
        is_whole = isinstance(figures, dict) and figures.keys() == _FIGURES
        validation = Validation(**record.metadata["validation"]) if is_whole else None
    return Value(
        id=record.id,
        text=record.text,
        time=record.time,
        axis=read_cluster_id(cluster_id)[0],
        cluster_id=cluster_id,
        member_ids=members if isinstance(members, list) else [],
        validation=validation,
    )


def _fingerprint(text: str) -> str:
    return xxh3_64_hexdigest(text.encode())
