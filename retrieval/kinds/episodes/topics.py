"""Groups episodes that are about the same thing."""

from collections.abc import Mapping, Sequence

import numpy as np
from xxhash import xxh3_64_intdigest

from executors.stores.rows import Row
from executors.vectors import Vectors, unit_rows
from retrieval.embedding.models import Reads
from retrieval.kinds.episodes.settings import EpisodeSettings
from retrieval.kinds.vectors import is_unread, matrix_of, mean_vectors

_WORD_DIMENSIONS = 2048


def topics_of(
    episodes: Sequence[Row],
    idf: Mapping[str, float],
    settings: EpisodeSettings,
    reads: Reads | None,
) -> list[list[Row]]:
    """Groups of two or more, each oldest first.

    Each episode in turn joins the nearest group, or starts one. So a new thread changes one topic
    at most, whereas clustering afresh could make a model summarise every topic again.
    """
    ordered = sorted(episodes, key=lambda row: (row.time, row.id))
    vectors = mean_vectors([matrix_of(row, reads) for row in ordered])
    least = settings.topic_similarity
    if vectors is None or all(is_unread(row, reads) for row in ordered):
        vectors, least = _word_vectors(ordered, idf), settings.topic_word_similarity
    groups: list[list[int]] = []
    centres = np.zeros_like(vectors)
    for at, vector in enumerate(vectors):
        similarities = centres[: len(groups)] @ vector
        near = np.flatnonzero(similarities >= least)
        with_room = [group for group in near if len(groups[group]) < settings.max_topic_size]
        group = max(with_room, key=lambda each: similarities[each], default=len(groups))
        if group == len(groups):
            groups.append([])
        groups[group].append(at)
        centres[group] = unit_rows(vectors[groups[group]].mean(axis=0))
    return [[ordered[at] for at in group] for group in groups if len(group) > 1]


def _word_vectors(rows: Sequence[Row], idf: Mapping[str, float]) -> Vectors:
    vectors = np.zeros((len(rows), _WORD_DIMENSIONS), np.float32)
    for vector, row in zip(vectors, rows, strict=True):
        for term in row.terms.split():
            # Signed feature hashing: terms that collide cancel as often as they add.
            sign, column = divmod(xxh3_64_intdigest(term.encode()), _WORD_DIMENSIONS)
            vector[column] += idf.get(term, 1.0) * (1 if sign % 2 else -1)
    return unit_rows(vectors)
