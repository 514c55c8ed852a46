"""One vector for each record, for the kinds that compare records with each other."""

from collections.abc import Sequence
from hashlib import shake_128

import numpy as np

from executors.stores.rows import Row
from executors.vectors import Vectors, unit_rows
from planner.text.passages import embedding_inputs
from planner.text.tokenizer import terms
from retrieval.embedding.models import Reads


def mean_vectors(matrices: Sequence[Vectors | None]) -> Vectors | None:
    """The unit mean of each record's passages, or None unless all have vectors of one size."""
    means = [matrix.mean(axis=0) for matrix in matrices if matrix is not None]
    if len(means) < len(matrices) or len({len(each) for each in means}) != 1:
        return None
    return unit_rows(np.array(means))


def word_vector(text: str, dimensions: int) -> Vectors:
    """Stands in for the vector of a text that the model cannot read.

    Each term has a direction of its own, by its hash, so the text is near only to texts that share
    its words.
    """
    words = terms(text) or [text]
    hashes = b"".join(shake_128(word.encode()).digest(dimensions) for word in words)
    directions = np.frombuffer(hashes, np.uint8).reshape(len(words), dimensions)
    return unit_rows(directions.mean(axis=0, dtype=np.float32) - np.float32(127.5))


def is_unread(row: Row, reads: Reads | None) -> bool:
    """Whether the model can read none of the record's passages."""
    return reads is not None and not any(map(reads, embedding_inputs(row.text, row.title)))


def matrix_of(row: Row, reads: Reads | None) -> Vectors | None:
    """The record's vectors, or its `word_vector` if those mean nothing."""
    matrix = row.matrix()
    if matrix is None or not is_unread(row, reads):
        return matrix
    return word_vector(row.text, matrix.shape[1])[np.newaxis]
