"""The current clusters of an axis. The last result is stored, so every process can reuse it."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from xxhash import xxh3_128

from executors.drivers.steps import Steps, call
from executors.errors import ModelError
from executors.stores.rows import Row
from executors.vectors import Vectors
from planner.errors import InputError
from planner.filters import Filter, having
from retrieval.backend import TenantStore
from retrieval.kinds.values import labels, stored
from retrieval.kinds.values.clustering import find_clusters
from retrieval.kinds.values.settings import ValueSettings
from retrieval.kinds.values.stored import Cluster
from retrieval.kinds.vectors import is_unread, mean_vectors, word_vector


class Group(NamedTuple):
    """A cluster, with the row, unit vector and weight of each member."""

    cluster: Cluster
    domain: str | None
    rows: list[Row]
    vectors: Vectors
    weights: list[float]


def groups_of(store: TenantStore, axis: str, domain: str | None) -> Steps[list[Group]]:
    """Largest first."""
    return store.locked(_groups(store, axis, domain), "cluster", axis, domain)


def group_named(store: TenantStore, cluster_id: str) -> Steps[Group]:
    axis, label = stored.read_cluster_id(cluster_id)
    rows = yield from store.read_state(labels.NAMESPACE)
    clusterings = labels.state_of(rows, axis)["clusterings"]
    owners = (c["domain"] for c in clusterings if label in c["clusters"] or label in c["dissolved"])
    for group in (yield from groups_of(store, axis, next(owners, None))):
        if group.cluster.cluster_id == cluster_id:
            return group
    raise InputError(f"there is no cluster {cluster_id!r}: get_clusters({axis!r}) lists them")


def _groups(store: TenantStore, axis: str, domain: str | None) -> Steps[list[Group]]:
    settings = store.backend.settings_of(ValueSettings)
    where = Filter() if domain is None else having("metadata.domain", "$eq", domain)
    rows = yield from store.with_prefix(stored.record_id(axis), where)
    if len(rows) < settings.min_cluster_size:
        return []
    reads = yield from store.backend.vectoriser.reads()
    unread = yield from call(lambda: [at for at, row in enumerate(rows) if is_unread(row, reads)])
    vectors = yield from _vectors(store, rows, unread)
    ids = [stored.axis_and_experience(row)[1] for row in rows]
    fingerprint = yield from call(_fingerprint, ids, rows, unread, settings)
    before = labels.state_of((yield from store.read_state(labels.NAMESPACE)), axis)
    clustering = labels.clustering_for(before, domain)
    if clustering.get("fingerprint") != fingerprint:
        found = yield from call(find_clusters, vectors, settings)
        members = [[ids[at] for at in positions] for positions in found]

        def label(state: dict[str, Any]) -> tuple[dict[str, Any], labels.Clustering]:
            new = labels.relabelled(labels.state_of(state, axis), domain, fingerprint, members)
            return {axis: new}, labels.clustering_for(new, domain)

        clustering = yield from store.change_state(labels.NAMESPACE, label)

    def described() -> list[Group]:
        place = {id: at for at, id in enumerate(ids)}
        groups = []
        for label, member_ids in clustering["clusters"].items():
            own = [place[id] for id in member_ids]
            weights = [settings.weight(stored.detail(rows[at], "confidence_tier")) for at in own]
            cluster = Cluster(
                cluster_id=f"{axis}_{label}",
                axis=axis,
                label=int(label),
                centroid=np.average(vectors[own], axis=0, weights=weights).astype(np.float32),
                member_ids=member_ids,
                size=len(member_ids),
                avg_weight=float(np.mean(weights)),
            )
            groups.append(Group(cluster, domain, [rows[at] for at in own], vectors[own], weights))
        return sorted(groups, key=lambda each: (-each.cluster.size, each.cluster.label))

    return (yield from call(described))


def _vectors(store: TenantStore, rows: Sequence[Row], unread: list[int]) -> Steps[Vectors]:
    """A vector for each row. Rows stored with `embedder=None` are embedded now, but not saved."""
    vectoriser = store.backend.vectoriser
    unembedded = [row.record() for row in rows if not row.vectors]
    if unembedded and vectoriser.model is None:
        raise ModelError(
            f"clustering needs vectors, and {len(unembedded):,} of the experiences have none: "
            "open the store with an embedder"
        )
    made = iter((yield from vectoriser.for_records(unembedded, [None] * len(unembedded))))
    if unembedded:  # raises if the store's model has changed meanwhile
        yield from vectoriser.generation.read()
    vectors = yield from call(
        lambda: mean_vectors([row.matrix() if row.vectors else next(made) for row in rows])
    )
    if vectors is None:
        raise ModelError("the experiences' vectors differ in length: finish the store's reembed")
    if unread:
        size = vectors.shape[1]
        vectors[unread] = yield from call(
            lambda: [word_vector(rows[at].text, size) for at in unread]
        )
    return vectors


def _fingerprint(
    ids: list[str], rows: Sequence[Row], unread: list[int], settings: ValueSettings
) -> str:
    """A hash of everything that decides the clusters' members. Weights play no part in that."""
    sizes = [settings.min_cluster_size, settings.min_samples]
    limits = [settings.max_distance, settings.max_spread, settings.min_separation]
    digest = xxh3_128(
        json.dumps([ids, [float(each) for each in (*sizes, *limits)], *unread]).encode()
    )
    for row in rows:
        digest.update(row.vectors or row.text.encode())
    return digest.hexdigest()
