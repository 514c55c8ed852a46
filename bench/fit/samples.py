"""Runs the tuning questions through the real search, and keeps what the fit needs of each."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from executors.drivers.steps import run
from executors.model_steps import Models, ModelSteps
from executors.rounds import run_rounds
from executors.stages.ranking import Ranking
from executors.trace import Trace
from planner.settings import Settings
from planner.text.passages import embedding_inputs
from retrieval.embedding.models import DEFAULT_MODEL, Model
from retrieval.evaluation import Corpus, Dataset, read_beir, read_locomo
from retrieval.evaluation.cached_model import CachedModel, default_cache_folder
from retrieval.evaluation.negatives import abstention_questions, without_evidence
from retrieval.memory import Memory, operations_of

_CALIBRATION_QUESTIONS = 150  # of each document set


class Sample(NamedTuple):
    """One question's candidates."""

    features: NDArray[np.float32]  # a column for each weight
    relevant: NDArray[np.bool_]
    importance: float


class TuningData:
    """The tuning conversations of LoCoMo, and 2Wiki and HotpotQA with and without titles."""

    def __init__(self, folder: Path) -> None:
        model = Model.of(DEFAULT_MODEL)
        assert model
        self._model = CachedModel(model, default_cache_folder())
        chats = read_locomo(folder / "locomo" / "locomo10.json")
        self._chats = replace(chats, corpora=[c for c in chats.corpora if c.split == "tuning"])
        self._documents = [read_beir(folder / name) for name in ("2wiki", "hotpotqa")]

    def rankings(self, settings: Settings, names: Sequence[str]) -> Iterator[Sample]:
        documents = [corpus for dataset in self._documents for corpus in dataset.corpora]
        documents += map(self._untitled, list(documents))
        # Conversations and documents count equally, however many questions each has.
        for corpora in (self._chats.corpora, documents):
            questions = sum(len(corpus.questions) for corpus in corpora)
            for corpus in corpora:
                with self._memory(corpus, settings) as memory:
                    for question in corpus.questions:
                        ranking = final_ranking(memory, question.text, question.now)
                        ids = [ranking.candidates.record(at).id for at in range(len(ranking.order))]
                        absent = np.zeros(len(ids))
                        columns = [ranking.features.get(name, absent) for name in names]
                        yield Sample(
                            np.column_stack(columns).astype(np.float32),
                            np.array([id in question.relevant for id in ids]),
                            1 / questions / len(question.relevant),
                        )

    def judgements(self, settings: Settings) -> Iterator[tuple[Mapping[str, float], bool]]:
        """The features of confidence, for questions with their evidence and without it."""
        samples = (dataset.select(limit=_CALIBRATION_QUESTIONS) for dataset in self._documents)
        datasets: list[Dataset] = [self._chats, *samples]
        for dataset, corpus in ((d, corpus) for d in datasets for corpus in d.corpora):
            questions = abstention_questions(dataset, corpus)
            with (
                self._memory(corpus, settings) as memory,
                closing(without_evidence(memory, corpus, questions)) as unanswerable,
            ):
                for answerable, asked in ((True, questions), (False, unanswerable)):
                    for question in asked:
                        yield (
                            final_ranking(memory, question.text, question.now).evidence.features,
                            answerable,
                        )

    def _memory(self, corpus: Corpus, settings: Settings) -> Memory:
        memory = Memory(":memory:", embedder=self._model.embedder, settings=settings)
        memory.add_many(corpus.records)
        return memory

    def _untitled(self, corpus: Corpus) -> Corpus:
        """Each title becomes its text's first line, as in notes that people keep."""
        openings = [embedding_inputs(r["text"], r.get("title"))[0] for r in corpus.records]
        records = [
            {**r, "text": f"{r.get('title')}.\n{r['text']}", "title": None, "vector": vector}
            for r, vector in zip(corpus.records, self._model.documents(openings), strict=True)
        ]
        return replace(corpus, records=records)


def final_ranking(memory: Memory, question: str, now: datetime | None) -> Ranking:
    search = run(operations_of(memory).prepare(question, None, {"now": now}))
    no_models = ModelSteps(Models(), search.deadline, Trace())
    return run(run_rounds(run(search.planned()), search.run_round, no_models))
