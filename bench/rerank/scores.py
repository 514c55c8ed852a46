"""Keeps the cross-encoder's scores on disk, so that each pair is computed once."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from retrieval.evaluation.cached_model import VectorCache, default_cache_folder
from retrieval.integrations.cross_encoder import CrossEncoder

MODEL = CrossEncoder()


@dataclass(frozen=True)
class Variant:
    """The cross-encoder as a reranker, with these attributes in place of its own."""

    blend_weight: float = MODEL.blend_weight
    reads_labels: bool = MODEL.reads_labels

    def __call__(self, question: str, texts: Sequence[str]) -> NDArray[np.float32]:
        return _stored()([json.dumps([question, text]) for text in texts])[:, 0]

    def __str__(self) -> str:
        return f"weight {self.blend_weight}" + ("" if self.reads_labels else ", bare text")


@cache
def _stored() -> VectorCache:
    """A score is kept as a vector of one value."""
    return VectorCache(f"pairs of {MODEL.model}", _score, default_cache_folder())


def _score(pairs: list[str]) -> NDArray[np.float64]:
    questions, texts = zip(*map(json.loads, pairs), strict=True)
    return np.array(MODEL(questions[0], texts))[:, None]
