"""What the rows work with: the data, the sizes at this scale, and folders for stores."""

import random
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from bench.chatlog import END, ChatLog, Sources
from bench.compare.queries import Query
from bench.compare.revisions import CURRENT, Revision
from bench.compare.systems import ours
from bench.compare.systems.records import Record
from bench.compare.timing import Run
from executors.stores.sqlite.schema import FORMAT_VERSION
from planner.text.analysis import ANALYSER_VERSION
from planner.text.passages import embedding_inputs
from retrieval.evaluation import Corpus, Question, read_beir, read_locomo
from retrieval.evaluation.cached_model import default_cache_folder

LARGE = 100_000  # records

_PASSAGE_SETS = ("2wiki", "hotpotqa")
_FEWEST_QUERIES = 20
_WARM_UP_QUERIES = 100
_WARM_UP_TURNS = 10  # of each conversation


class Conversations(NamedTuple):
    """LoCoMo, with a tenant for each conversation. `questions` go with `queries`."""

    tenants: Mapping[str, Sequence[Record]]
    warm_up: list[Query]
    queries: list[Query]
    questions: list[tuple[Corpus, Question]]

    @property
    def distinct_queries(self) -> list[Query]:
        return list({query.text: query for query in self.queries}.values())

    @property
    def description(self) -> str:
        turns = sum(map(len, self.tenants.values()))
        return (
            f"{len(self.tenants)} LoCoMo conversations as tenants of one store, {turns:,} turns, "
            f"{len(self.queries):,} questions in shuffled order"
        )


@dataclass(frozen=True)
class Workbench:
    data: Path
    out: Path
    scale: float = 1.0
    tuning_only: bool = False
    earlier: Revision | None = None

    @property
    def revisions(self) -> list[Revision]:
        return [CURRENT, self.earlier] if self.earlier else [CURRENT]

    def ratio_to_earlier(self, runs: Mapping[str, Run], prefix: str = "") -> dict[str, float]:
        """Our p50 over the earlier revision's, if any. A run's name is `prefix` + a revision's."""
        if not self.earlier:
            return {}
        now, before = (runs[prefix + revision.name].p50 for revision in self.revisions)
        return {f"{prefix}p50 / that of {self.earlier.commit}": now / before}

    def scaled(self, count: int) -> int:
        return max(round(count * self.scale), _FEWEST_QUERIES)

    @cached_property
    def corpora(self) -> list[Corpus]:
        return self._tuning if self.tuning_only else self._locomo

    def conversations(self) -> Conversations:
        questions = [(corpus, each) for corpus in self.corpora for each in corpus.questions]
        random.Random(0).shuffle(questions)
        del questions[self.scaled(len(questions)) :]
        # Turns stand in for questions, so that no timed question has been seen before.
        warm_up = [
            (turn["text"], corpus.questions[0].now, corpus.name)
            for corpus in self.corpora
            for turn in corpus.records[:_WARM_UP_TURNS]
        ]
        return Conversations(
            {corpus.name: _with_vectors(corpus.records) for corpus in self.corpora},
            _queries(warm_up),
            _queries([(each.text, each.now, corpus.name) for corpus, each in questions]),
            questions,
        )

    def chat_log(self, size: int) -> ChatLog:
        return ChatLog(self._sources, self.scaled(size))

    def log_queries(self, *counts: int) -> list[list[Query]]:
        """Queries for a chat log: a warm-up, then a list for each count. None is in two lists."""
        texts = sorted({each.text for corpus in self._tuning for each in corpus.questions})
        random.Random(0).shuffle(texts)
        queries = iter(_queries([(text, END, None) for text in texts]))
        return [list(islice(queries, self.scaled(n))) for n in (_WARM_UP_QUERIES, *counts)]

    def log_store(self, log: ChatLog, revision: Revision = CURRENT) -> Path:
        """Our store of a chat log, as one tenant."""
        fill = partial(ours.fill, tenants={ours.ONLY: log.records()}, revision=revision)
        return self.our_store(log.name, fill, revision)

    def our_store(
        self, name: str, fill: Callable[[Path], object], revision: Revision = CURRENT
    ) -> Path:
        """Each revision has its own, since an earlier one may not read today's format."""
        version = revision.commit or f"{FORMAT_VERSION}.{ANALYSER_VERSION}"
        name = f"recallplan-{version}-{name}"
        return kept(name, lambda folder: fill(folder / ours.FILE)) / ours.FILE

    @cached_property
    def _locomo(self) -> list[Corpus]:
        return list(read_locomo(self.data / "locomo" / "locomo10.json").corpora)

    @cached_property
    def _tuning(self) -> list[Corpus]:
        return [corpus for corpus in self._locomo if corpus.split == "tuning"]

    @cached_property
    def _sources(self) -> Sources:
        turns = [turn for corpus in self._tuning for turn in corpus.records]
        corpora = (read_beir(self.data / name).corpora[0] for name in _PASSAGE_SETS)
        records = [*turns, *(passage for corpus in corpora for passage in corpus.records)]
        return Sources(
            [record["text"] for record in records],
            ours.model().documents(_openings(records)),
            [turn["actor"] for turn in turns],
        )


def kept(name: str, build: Callable[[Path], object]) -> Path:
    """A folder that outlasts the run. It is built once, and only a finished one has the name."""
    folder = _home() / name
    if not folder.exists():
        print(f"building {folder}", file=sys.stderr)
        with scratch() as temporary:
            (unfinished := temporary / name).mkdir()
            build(unfinished)
            unfinished.rename(folder)
    return folder


@contextmanager
def scratch() -> Iterator[Path]:
    """A temporary folder beside the kept ones: the system's own may be in RAM."""
    with TemporaryDirectory(prefix="scratch-", dir=_home()) as folder:
        yield Path(folder)


def _home() -> Path:
    folder = default_cache_folder() / "bench"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _openings(records: Sequence[Record]) -> list[str]:
    """What the model sees of each record's first passage, which for a turn is all of it."""
    return [embedding_inputs(record["text"], record.get("title"))[0] for record in records]


def _with_vectors(turns: Sequence[Record]) -> list[Record]:
    vectors = ours.model().documents(_openings(turns))
    return [{**turn, "vector": vector} for turn, vector in zip(turns, vectors, strict=True)]


def _queries(asked: Sequence[tuple[str, datetime | None, str | None]]) -> list[Query]:
    vectors = ours.model().queries([text for text, _, _ in asked])
    return [
        Query(text, vector, now, tenant)
        for (text, now, tenant), vector in zip(asked, vectors, strict=True)
    ]
