"""Single-pass searches to compare with. They use recallplan's terms, passages and vectors."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from executors.vectors import Vectors
from planner.text.passages import embedding_inputs
from planner.text.tokenizer import terms
from retrieval.embedding.models import read_vector
from retrieval.evaluation.cached_model import CachedModel
from retrieval.extras import lacking

Records = Sequence[Mapping[str, Any]]
Scores = NDArray[np.floating[Any]]
Scorer = Callable[[str], Scores]  # from a question to a score for each record

# Fitted on the same data as our own weights, where it beats an even split and z-scores.
_VECTOR_SHARE = 0.6


def skipped_baselines(model: CachedModel | None) -> dict[str, str]:
    """The baselines that cannot run, each with the reason."""
    no_bm25 = lacking("rank_bm25", "eval")
    no_vectors = None if model else "there is no embedder"
    reasons = {"bm25": no_bm25, "vectors": no_vectors, "hybrid": no_vectors or no_bm25}
    return {name: reason for name, reason in reasons.items() if reason}


def build_baselines(records: Records, model: CachedModel | None) -> dict[str, Scorer]:
    scorers: dict[str, Scorer] = {}
    if "bm25" not in skipped_baselines(model):
        scorers["bm25"] = _bm25(records)
    if model:
        scorers["vectors"] = _vectors(records, model)
    if len(scorers) == 2:
        scorers["hybrid"] = partial(_fused, scorers["bm25"], scorers["vectors"])
    return scorers


def best(scores: Scores, k: int) -> list[int]:
    """The indexes of the `k` highest scores. In a tie, the earlier record goes first."""
    floor = np.partition(scores, -k)[-k] if k < len(scores) else -np.inf
    places = np.flatnonzero(scores >= floor)
    return [int(place) for place in places[np.argsort(-scores[places], kind="stable")[:k]]]


def _bm25(records: Records) -> Scorer:
    from rank_bm25 import BM25Okapi

    documents = [
        [term for name in ("actor", "title", "text") for term in terms(record.get(name) or "")]
        for record in records
    ]
    if not any(documents):  # rank-bm25 would divide by zero
        return lambda question: np.zeros(len(records))
    index = BM25Okapi(documents)
    return lambda question: np.asarray(index.get_scores(terms(question)))


def _vectors(records: Records, model: CachedModel) -> Scorer:
    """A record scores the cosine of its closest passage."""
    inputs = [
        embedding_inputs(each["text"], each.get("title")) if each.get("vector") is None else []
        for each in records
    ]
    texts = [text for each in inputs for text in each]
    embedded: Iterator[Vectors] = iter(model.documents(texts) if texts else ())
    blocks = [
        [next(embedded) for _ in passages] or [read_vector(record["vector"])]
        for record, passages in zip(records, inputs, strict=True)
    ]
    matrix = np.array([vector for block in blocks for vector in block])
    starts = np.cumsum([0, *map(len, blocks[:-1])])
    nameless = _name_remover({actor for each in records if (actor := each.get("actor"))})

    def scores(question: str) -> Scores:
        return np.maximum.reduceat(matrix @ model.queries([nameless(question)])[0], starts)

    return scores


def _name_remover(actors: Collection[str]) -> Callable[[str], str]:
    """Removes actors' names from a question: they would match the turns addressed to them."""
    if not actors:
        return str
    names = "|".join(map(re.escape, sorted(actors, key=len, reverse=True)))
    mention = re.compile(rf"(?<!\w)(?:{names})(?:['’]s)?(?!\w)")
    return lambda question: " ".join(mention.sub("", question).split()) or question


def _fused(by_words: Scorer, by_vectors: Scorer, question: str) -> Scores:
    """Fusion of scores over the whole corpus, which is stronger than fusion of ranks."""
    words, vectors = _scaled(by_words(question)), _scaled(by_vectors(question))
    return (1 - _VECTOR_SHARE) * words + _VECTOR_SHARE * vectors


def _scaled(scores: Scores) -> Scores:
    return np.asarray((scores - scores.min()) / (np.ptp(scores) or 1))
