"""The real default model, remembering its vectors so that each store does not embed anew."""

from retrieval import Embedder
from retrieval.embedding.models import DEFAULT_MODEL, embed_with

_vectors = {}


def embed(texts):
    if missing := [text for text in texts if text not in _vectors]:
        _vectors.update(zip(missing, embed_with(DEFAULT_MODEL, missing), strict=True))
    return [_vectors[text] for text in texts]


MODEL = Embedder(DEFAULT_MODEL, embed)
