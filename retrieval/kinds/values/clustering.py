"""Finds the clusters among unit vectors."""

import math

import numpy as np
from numpy.typing import NDArray

from executors.vectors import Vectors, unit_rows
from retrieval.extras import require
from retrieval.kinds.values.settings import ValueSettings

Positions = NDArray[np.intp]
ClusterLabels = NDArray[np.intp]  # one for each vector; -1 is noise

_ALL_PAIRS = 4000  # up to this many, a matrix of all distances is quickest and small enough


def find_clusters(vectors: Vectors, settings: ValueSettings) -> list[Positions]:
    """The positions of each cluster's members. A zero vector has no direction, and is noise."""
    directed = np.flatnonzero(vectors.any(axis=1))
    return [directed[members] for members in _clusters(vectors[directed], settings)]


def _clusters(vectors: Vectors, settings: ValueSettings) -> list[Positions]:
    """Each tight group is one cluster, or HDBSCAN's clusters in it if those are well separated.

    HDBSCAN only compares densities: it finds nothing in one tight group, and finds the denser
    parts of pure noise. So fixed distances decide what is tight.
    """
    smallest = settings.min_cluster_size
    if len(vectors) < max(smallest, settings.min_samples):
        return []
    hdbscan = require("sklearn.cluster", "values").HDBSCAN(
        min_cluster_size=smallest,
        min_samples=settings.min_samples,
        algorithm="brute" if len(vectors) <= _ALL_PAIRS else "auto",
        copy=True,
    )
    labels = hdbscan.fit(vectors.astype(np.float64)).labels_
    chord = math.sqrt(2 * settings.max_distance)  # between unit vectors at that cosine distance
    clusters = []
    for region in _groups(hdbscan.dbscan_clustering(chord, smallest), smallest):
        for own in _groups(_split_by_spread(vectors[region], settings.max_spread), smallest):
            group = region[own]
            parts = _groups(labels[group], smallest)
            apart = len(parts) > 1 and _separation(vectors[group], parts) >= settings.min_separation
            clusters += [group[part] for part in parts] if apart else [group]
    return clusters


def _groups(labels: ClusterLabels, smallest: int) -> list[Positions]:
    groups = (np.flatnonzero(labels == label) for label in np.unique(labels[labels >= 0]))
    return [group for group in groups if len(group) >= smallest]


def _split_by_spread(vectors: Vectors, max_spread: float) -> ClusterLabels:
    """Average linkage separates topics that density clustering joined through one close pair."""
    linkage = require("sklearn.cluster", "values").AgglomerativeClustering(
        n_clusters=None, distance_threshold=max_spread, metric="cosine", linkage="average"
    )
    return np.asarray(linkage.fit_predict(vectors))


def _separation(vectors: Vectors, parts: list[Positions]) -> float:
    """The parts' silhouette score, with each noise point assigned to its nearest part.

    Leaving the noise out would make dense spots that arose by chance look well separated.
    """
    centres = unit_rows(np.array([vectors[part].mean(axis=0) for part in parts]))
    nearest = (vectors @ centres.T).argmax(axis=1)
    for label, part in enumerate(parts):
        nearest[part] = label
    silhouette = require("sklearn.metrics", "values").silhouette_score
    return float(silhouette(vectors, nearest, metric="cosine"))
