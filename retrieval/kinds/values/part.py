"""`memory.values`."""

from collections.abc import Mapping
from typing import Any

from executors.drivers.steps import Steps, call
from executors.stores.rows import Row
from executors.vectors import Vectors, unit_rows
from planner.checks import check_name, check_text, refusal
from planner.errors import InputError
from planner.fields import MAX_TEXT_LENGTH
from planner.text.passages import passages
from planner.times import TimeLike
from retrieval.kinds.values import stored
from retrieval.kinds.values.clusters import Group, group_named, groups_of
from retrieval.kinds.values.settings import TIERS, ValueSettings
from retrieval.kinds.values.stored import VALUE, Cluster, Experience, Value
from retrieval.kinds.values.validation import Validation, validate
from retrieval.kinds.vectors import word_vector
from retrieval.operations.parts import CallStyle, MemoryPart, operation
from retrieval.writing.drafts import new_id
from retrieval.writing.writes import new_rows, put


class Values(MemoryPart[CallStyle]):
    """Experiences, their clusters, and the lessons that lie near those. See docs/values.md."""

    @operation
    def add_experience(
        self,
        full: str | None = None,
        *,
        strategy: str | None = None,
        surprise: str | None = None,
        root_cause: str | None = None,
        domain: str | None = None,
        confidence_tier: str | None = None,
        time: TimeLike | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> Steps[str]:
        """Store what happened, on at least one of the four axes, and return its id."""
        given = zip(stored.AXES, (full, strategy, surprise, root_cause), strict=True)
        texts = {a: check_text(a, text, MAX_TEXT_LENGTH) for a, text in given if text is not None}
        if not texts:
            raise InputError(f"an experience needs text for one of {', '.join(stored.AXES)}")
        if confidence_tier not in (None, *TIERS):
            raise refusal("confidence_tier", f"one of {', '.join(TIERS)}", confidence_tier)
        if not isinstance(metadata, Mapping | None):
            raise refusal("metadata", "a mapping", metadata)
        details = {
            "domain": _check_domain(domain),
            "confidence_tier": confidence_tier,
            "metadata": metadata,
        }
        id = new_id()
        yield from self._add(
            [record | {"time": time} for record in stored.experience_records(id, texts, details)]
        )
        return id

    @operation
    def get_clusters(self, axis: str, *, domain: str | None = None) -> Steps[list[Cluster]]:
        """Largest first, and without noise. A `domain`'s experiences are clustered on their own."""
        axis, domain = stored.check_axis(axis), _check_domain(domain)
        return [group.cluster for group in (yield from groups_of(self._store, axis, domain))]

    @operation
    def get_cluster_members(self, cluster_id: str) -> Steps[list[Experience]]:
        """In the order in which they were added."""
        group = yield from group_named(self._store, cluster_id)
        ids = (stored.record_id(a, id) for id in group.cluster.member_ids for a in stored.AXES)
        rows = yield from self._store.with_ids(ids)
        return (yield from call(_members, group, rows))

    @operation
    def validate_value_candidate(self, text: str, cluster_id: str) -> Steps[Validation]:
        """Whether the lesson is about as near to the cluster's centroid as its members are."""
        _, validation = yield from self._validate(text, cluster_id)
        return validation

    @operation
    def store_value(self, text: str, cluster_id: str, axis: str) -> Steps[Value]:
        """Keep a lesson if it is valid, or else raise an InputError that has its distances."""
        if stored.check_axis(axis) != stored.read_cluster_id(cluster_id)[0]:
            raise InputError(f"cluster {cluster_id!r} is not on the axis {axis!r}")
        group, validation = yield from self._validate(text, cluster_id)
        if not validation.valid:
            raise InputError(f"the lesson does not fit {cluster_id}: {validation.reason}")
        record = stored.value_record(text, group.cluster, group.domain, validation)
        (row,) = yield from self._add([record])
        return stored.value_of(row)

    @operation
    def list_values(self, axis: str | None = None) -> Steps[list[Value]]:
        """The stored lessons, newest first."""
        prefix = VALUE.prefix if axis is None else f"{VALUE.prefix}{stored.check_axis(axis)}_"
        rows = yield from self._store.with_prefix(prefix)
        return (yield from call(stored.newest_values, rows))

    def _validate(self, text: str, cluster_id: str) -> Steps[tuple[Group, Validation]]:
        check_text("text", text, MAX_TEXT_LENGTH)
        group = yield from group_named(self._store, cluster_id)
        candidate = yield from self._vector(text)
        deviations = self._backend.settings_of(ValueSettings).deviations
        return group, validate(candidate, group.vectors, group.cluster.centroid, deviations)

    def _vector(self, text: str) -> Steps[Vectors]:
        """Embed a lesson as the members were embedded: as a document, from all its passages."""
        parts = yield from call(passages, text)
        vectors = yield from self._backend.vectoriser.for_texts(parts)
        reads = yield from self._backend.vectoriser.reads()
        if reads and not (yield from call(any, map(reads, parts))):
            return (yield from call(word_vector, text, vectors.shape[1]))
        return unit_rows(vectors.mean(axis=0))

    def _add(self, records: list[dict[str, Any]]) -> Steps[list[Row]]:
        rows = yield from new_rows(self._backend, *records)
        yield from put(self._store, rows, replaces=False)
        return rows


def _check_domain(domain: object) -> str | None:
    return None if domain is None else check_name("domain", domain)


def _members(group: Group, all_axes: list[Row]) -> list[Experience]:
    by_id: dict[str, list[Row]] = {}
    for row in all_axes:
        by_id.setdefault(stored.axis_and_experience(row)[1], []).append(row)
    members = zip(group.cluster.member_ids, group.rows, group.vectors, group.weights, strict=True)
    return [
        Experience(
            id=id,
            text=row.text,
            time=row.record().time,
            vector=vector,
            payload=stored.payload(row, by_id.get(id, ())),
            weight=weight,
        )
        for id, row, vector, weight in members
    ]
