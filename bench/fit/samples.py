"""Runs the tuning questions through the real search, and keeps what the fit needs of each."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from datetime import datetime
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


def judgements(
    source: TuningSet, model: CachedModel, settings: Settings
) -> Iterator[tuple[Mapping[str, float], bool]]:
    """The features of confidence, for questions with their evidence and without it."""
    dataset = source.dataset
    if len(dataset.corpora) == 1:
        dataset = dataset.select(limit=_CALIBRATION_QUESTIONS)
    for corpus in dataset.corpora:
        questions = abstention_questions(dataset, corpus)
        with (
            _memory(corpus, model, settings) as memory,
            closing(without_evidence(memory, corpus, questions)) as unanswerable,
        ):
            for answerable, asked in ((True, questions), (False, unanswerable)):
                for question in asked:
                    ranking = final_ranking(memory, question.text, question.now)
                    yield ranking.evidence.features, answerable


def final_ranking(memory: Memory, question: str, now: datetime | None) -> Ranking:
    search = run(operations_of(memory).prepare(question, None, {"now": now}))
    no_models = ModelSteps(Models(), search.deadline, Trace())
    return run(run_rounds(run(search.planned()), search.run_round, no_models))


def _memory(corpus: Corpus, model: CachedModel, settings: Settings) -> Memory:
    memory = Memory(":memory:", embedder=model.embedder, settings=settings)
    memory.add_many(corpus.records)
    return memory
