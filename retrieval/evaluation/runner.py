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
from planner.request import MAX_K, Mode
from planner.settings import Settings
from planner.weights import Signal
from retrieval.evaluation.baselines import Scorer, best, build_baselines
from retrieval.evaluation.cached_model import CachedModel
from retrieval.evaluation.datasets import Corpus, Dataset, EvidenceUnit, Question
from retrieval.evaluation.negatives import abstention_questions, without_evidence
from retrieval.evaluation.trials import OURS, SystemResult, Trial, Verdict, ablated
from retrieval.files.batches import Progress
from retrieval.memory import Memory
from retrieval.writing.writes import RecordError

T = TypeVar("T")

_Ranking = tuple[list[str], Verdict | None]  # the ids of records, best first
_System = Callable[[Question, int], _Ranking]  # given the number of hits to return
_Threads = Mapping[str, str | None]  # by the id of a record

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
            embedder=self.model.model if self.model else None,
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

    def _ask(self, name: str, corpus: Corpus, system: _System) -> list[SystemResult]:
        system(corpus.questions[0], self.k)  # an index is built on first use, which is not timed
        threads = {record["id"]: record.get("thread") for record in corpus.records}
        return [
            self._result(partial(system, question), threads)
            for question in self._tracked(name, corpus, corpus.questions)
        ]

    def _result(self, rank: Callable[[int], _Ranking], threads: _Threads) -> SystemResult:
        """For k conversations, asks for more and more hits. Only the last search counts."""
        unit, depth = self.dataset.unit, self.k
        while True:
            started = self._clock()
            ids, verdict = rank(depth)
            milliseconds = (self._clock() - started) * 1000
            ranking = ids if unit == "record" else _by_thread(ids, threads, unit)
            if len(ranking) >= self.k or len(ids) < depth or depth == MAX_K:
                return SystemResult(tuple(ranking[: self.k]), milliseconds, verdict)
            depth = min(2 * depth, MAX_K)

    def _clock(self) -> float:
        """Seconds on a clock that stands still while a question is embedded."""
        return perf_counter() - (self.model.seconds if self.model else 0)

    def _search(self, memory: Memory, question: Question, k: int) -> Response:
        return memory.search(question.text, k=k, mode=self.mode, now=question.now)

    def _rank_with_memory(self, memory: Memory, question: Question, k: int) -> _Ranking:
        response = self._search(memory, question, k)
        return [hit.id for hit in response.hits], Verdict.of(response)

    def _rank_with_baseline(
        self, corpus: Corpus, scorer: Scorer, question: Question, k: int
    ) -> _Ranking:
        return [corpus.records[place]["id"] for place in best(scorer(question.text), k)], None

    def _negatives(self, memory: Memory, corpus: Corpus) -> dict[str, Verdict]:
        questions = abstention_questions(self.dataset, corpus)
        verdicts = {}
        with closing(without_evidence(memory, corpus, questions, unit=self.dataset.unit)) as asked:
            for _, question in zip(
                self._tracked("abstention", corpus, questions), asked, strict=True
            ):
                verdicts[question.id] = Verdict.of(self._search(memory, question, self.k))
        return verdicts

    def _tracked(self, stage: str, corpus: Corpus, items: Sequence[T]) -> Iterator[T]:
        corpora = [each.name for each in self.dataset.corpora]
        title = f"{corpus.name} ({corpora.index(corpus.name) + 1}/{len(corpora)}): {stage}"
        for done, item in enumerate(items):
            self.progress(title, done, len(items))
            yield item
        self.progress(title, len(items), len(items))


def _by_thread(ids: Sequence[str], threads: _Threads, unit: EvidenceUnit) -> list[str]:
    """Rank threads by their first hits. For "thread", each later hit uses up a rank as well."""
    ranking: dict[str, None] = {}
    for id in ids:
        thread = threads[id]
        is_filler = thread is None or (unit == "thread" and thread in ranking)
        ranking[f"record:{id}" if is_filler else str(thread)] = None
    return list(ranking)
