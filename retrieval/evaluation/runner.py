"""Puts one corpus at a time into a tenant of its own, and asks every system its questions."""

import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from time import perf_counter
from typing import Any, TypeVar

from executors.response import Response
from planner.errors import InputError
from planner.request import Mode
from planner.settings import Settings
from planner.weights import Signal
from retrieval.evaluation.baselines import Scorer, best, build_baselines
from retrieval.evaluation.cached_model import CachedModel
from retrieval.evaluation.datasets import Corpus, Dataset, Question
from retrieval.evaluation.negatives import abstention_questions, without_evidence
from retrieval.evaluation.trials import OURS, SystemResult, Trial, Verdict, ablated
from retrieval.files.batches import Progress
from retrieval.memory import Memory
from retrieval.writing.writes import RecordError

T = TypeVar("T")

_Ranking = tuple[list[str], Verdict | None]  # the ids of records, best first

_ADD_BATCH = 256  # records; small enough for progress to move while a model embeds them


@dataclass(frozen=True, kw_only=True)
class TrialRunner:
    dataset: Dataset
    store: Any
    model: CachedModel | None
    settings: Settings
    k: int
    mode: Mode | str | None
    baselines: bool
    ablations: Sequence[Signal]
    abstention: bool
    started: datetime  # the time of records and questions that have none
    progress: Progress

    def trials(self, corpus: Corpus) -> list[Trial]:
        with self._filled_tenant(corpus) as memory:
            outcomes = {OURS: self._ask(OURS, corpus, partial(self._rank_with_memory, memory))}
            if self.baselines:
                for name, scorer in build_baselines(corpus.records, self.model).items():
                    outcomes[name] = self._ask(
                        name, corpus, partial(self._rank_with_baseline, corpus, scorer)
                    )
            for signal in self.ablations:
                name = ablated(signal)
                settings = replace(self.settings, off=self.settings.off | {signal})
                with self._open(memory.tenant, settings) as other:
                    outcomes[name] = self._ask(name, corpus, partial(self._rank_with_memory, other))
            # Last, because re-adding removed records changes the order of those of equal time.
            negatives = self._negatives(memory, corpus) if self.abstention else {}
        return [
            Trial(
                question=question,
                corpus=corpus.name,
                split=corpus.split,
                outcomes={name: each[index] for name, each in outcomes.items()},
                negative=negatives.get(question.id),
            )
            for index, question in enumerate(corpus.questions)
        ]

    def _open(self, tenant: str, settings: Settings) -> Memory:
        return Memory(
            self.store,
            tenant=tenant,
            embedder=self.model.embedder if self.model else None,
            settings=settings,
            clock=lambda: self.started,
            cache=False,
        )

    @contextmanager
    def _filled_tenant(self, corpus: Corpus) -> Iterator[Memory]:
        with self._open(f"eval-{secrets.token_hex(12)}", self.settings) as memory:
            try:
                starts = range(0, len(corpus.records), _ADD_BATCH)
                for start in self._tracked("storing", corpus, starts):
                    try:
                        memory.add_many(corpus.records[start : start + _ADD_BATCH])
                    except RecordError as error:
                        id = corpus.records[start + error.index]["id"]
                        raise InputError(f"{corpus.name}, record {id!r}: {error.cause}") from None
                yield memory
            finally:
                memory.drop_tenant()

    def _ask(
        self, name: str, corpus: Corpus, system: Callable[[Question], _Ranking]
    ) -> list[SystemResult]:
        system(corpus.questions[0])  # an index is built on first use, and building is not timed
        threads = {record["id"]: record.get("thread") for record in corpus.records}
        outcomes = []
        for question in self._tracked(name, corpus, corpus.questions):
            started = self._clock()
            ids, verdict = system(question)
            milliseconds = (self._clock() - started) * 1000
            ranking = _by_thread(ids, threads) if self.dataset.unit == "thread" else ids
            outcomes.append(SystemResult(tuple(ranking), milliseconds, verdict))
        return outcomes

    def _clock(self) -> float:
        """Seconds on a clock that stands still while a question is embedded."""
        return perf_counter() - (self.model.seconds if self.model else 0)

    def _search(self, memory: Memory, question: Question) -> Response:
        return memory.search(question.text, k=self.k, mode=self.mode, now=question.now)

    def _rank_with_memory(self, memory: Memory, question: Question) -> _Ranking:
        response = self._search(memory, question)
        return [hit.id for hit in response.hits], Verdict.of(response)

    def _rank_with_baseline(self, corpus: Corpus, scorer: Scorer, question: Question) -> _Ranking:
        return [corpus.records[place]["id"] for place in best(scorer(question.text), self.k)], None

    def _negatives(self, memory: Memory, corpus: Corpus) -> dict[str, Verdict]:
        questions = abstention_questions(self.dataset, corpus)
        verdicts = {}
        with closing(without_evidence(memory, corpus, questions, unit=self.dataset.unit)) as asked:
            for _, question in zip(
                self._tracked("abstention", corpus, questions), asked, strict=True
            ):
                verdicts[question.id] = Verdict.of(self._search(memory, question))
        return verdicts

    def _tracked(self, stage: str, corpus: Corpus, items: Sequence[T]) -> Iterator[T]:
        corpora = [each.name for each in self.dataset.corpora]
        title = f"{corpus.name} ({corpora.index(corpus.name) + 1}/{len(corpora)}): {stage}"
        for done, item in enumerate(items):
            self.progress(title, done, len(items))
            yield item
        self.progress(title, len(items), len(items))


def _by_thread(ids: Sequence[str], threads: Mapping[str, str | None]) -> list[str]:
    """Rank threads by their first hits. A later hit in a thread uses a rank and scores nothing."""
    ranking: dict[str, None] = {}
    for id in ids:
        thread = threads[id]
        ranking[f"record:{id}" if thread is None or thread in ranking else thread] = None
    return list(ranking)
