"""Runs the tuning questions through the real search, and keeps what the fit needs of each."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from datetime import datetime
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bench.fit.shapes import TuningSet
from executors.drivers.steps import run
from executors.model_steps import Models, ModelSteps
from executors.rounds import run_rounds
from executors.stages.ranking import Ranking
from executors.trace import Trace
from planner.settings import Settings
from retrieval.evaluation import Corpus
from retrieval.evaluation.cached_model import CachedModel
from retrieval.evaluation.negatives import abstention_questions, without_evidence
from retrieval.memory import Memory, operations_of

_CALIBRATION_QUESTIONS = 150  # of each set that is a single corpus
_HITS = 10
_QUESTIONS_PER_SMALL_STORE = 3
_SMALL_SIZES = (4, 8, 16, 32)

Judgement = tuple[Mapping[str, float], bool]  # and whether the answer was in the store


class Sample(NamedTuple):
    """One question's candidates."""

    source: TuningSet
    corpus: str
    features: NDArray[np.float32]  # a column for each fitted weight
    fixed: NDArray[np.float64]  # the log-odds from the weights that are set by rule
    relevant: NDArray[np.bool_]
    importance: float  # of each piece of its evidence


def rankings(
    source: TuningSet, model: CachedModel, settings: Settings, names: Sequence[str]
) -> Iterator[Sample]:
    share = source.share / len(source.dataset.questions)
    for corpus in source.dataset.corpora:
        with _memory(corpus, model, settings) as memory:
            for question in corpus.questions:
                ranking = final_ranking(memory, question.text, question.now)
                ids = [ranking.candidates.record(at).id for at in range(len(ranking.order))]
                judged = {k: v for k, v in ranking.features.items() if k not in source.unjudged}
                absent = np.zeros(len(ids))
                ruled = (
                    getattr(settings.weights, k) * v for k, v in judged.items() if k not in names
                )
                relevant = np.array([id in question.relevant for id in ids], bool)
                yield Sample(
                    source,
                    corpus.name,
                    np.column_stack([judged.get(k, absent) for k in names]).astype(np.float32),
                    sum(ruled, absent),
                    relevant,
                    share / max(min(len(question.relevant), _HITS), relevant.sum()),
                )


def judgements(source: TuningSet, model: CachedModel, settings: Settings) -> Iterator[Judgement]:
    """The features of confidence, for questions with their evidence and without it."""
    dataset = source.dataset
    if len(dataset.corpora) == 1:
        dataset = dataset.select(limit=_CALIBRATION_QUESTIONS)
    for corpus in dataset.corpora:
        whole = replace(corpus, questions=abstention_questions(dataset, corpus))
        for each in (whole, *_small_stores(whole)):
            with (
                _memory(each, model, settings) as memory,
                closing(without_evidence(memory, each, each.questions)) as unanswerable,
            ):
                for answerable, asked in ((True, each.questions), (False, unanswerable)):
                    for question in asked:
                        ranking = final_ranking(memory, question.text, question.now)
                        yield ranking.evidence.features, answerable


def _small_stores(corpus: Corpus) -> Iterator[Corpus]:
    """Every memory starts small. Each of these has one question's evidence, and a few records."""
    random = Random(corpus.name)
    for question in corpus.questions[::_QUESTIONS_PER_SMALL_STORE]:
        others = random.sample(corpus.records, random.choice(_SMALL_SIZES))
        kept = {*question.relevant, *(record["id"] for record in others)}
        records = [record for record in corpus.records if record["id"] in kept]
        yield replace(corpus, records=records, questions=[question])


def final_ranking(memory: Memory, question: str, now: datetime | None) -> Ranking:
    search = run(operations_of(memory).prepare(question, None, {"now": now}))
    no_models = ModelSteps(Models(), search.deadline, Trace())
    return run(run_rounds(run(search.planned()), search.run_round, no_models))


def _memory(corpus: Corpus, model: CachedModel, settings: Settings) -> Memory:
    memory = Memory(":memory:", embedder=model.embedder, settings=settings)
    memory.add_many(corpus.records)
    return memory
