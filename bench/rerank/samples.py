"""Seeded samples of questions, since a cross-encoder takes its time."""

import random
from dataclasses import replace
from pathlib import Path

from executors.model_steps import Reranker
from executors.response import Response
from retrieval.embedding.models import DEFAULT_MODEL, Model
from retrieval.evaluation import Corpus, Dataset, Question, read_beir, read_locomo
from retrieval.evaluation.cached_model import CachedModel, default_cache_folder
from retrieval.memory import Memory

_SEED = 0


def conversations(folder: Path, split: str, size: int | None) -> Dataset:
    whole = read_locomo(folder / "locomo" / "locomo10.json")
    half = [corpus for corpus in whole.corpora if corpus.split == split]
    return _sample(replace(whole, name=f"LoCoMo, {split}", corpora=half), size)


def documents(folder: Path, name: str, size: int | None) -> Dataset:
    return _sample(read_beir(folder / name), size)


def filled(corpus: Corpus, reranker: Reranker | None, store: str | Path = ":memory:") -> Memory:
    model = Model.of(DEFAULT_MODEL)
    assert model
    embedder = CachedModel(model, default_cache_folder()).embedder
    memory = Memory(store, embedder=embedder, cache=False, reranker=reranker)
    memory.add_many(corpus.records)
    return memory


def search(memory: Memory, question: Question) -> Response:
    response = memory.search(question.text, k=10, now=question.now)
    if response.degraded:  # or a reranker that failed would pass for one that changed nothing
        raise RuntimeError(response.degraded)
    return response


def _sample(dataset: Dataset, size: int | None) -> Dataset:
    """A larger sample holds every smaller one. None takes all the questions."""
    ids = [question.id for question in dataset.questions]
    random.Random(_SEED).shuffle(ids)
    chosen = set(ids[:size])
    corpora = [
        replace(corpus, questions=[each for each in corpus.questions if each.id in chosen])
        for corpus in dataset.corpora
    ]
    return replace(dataset, corpora=[corpus for corpus in corpora if corpus.questions])
