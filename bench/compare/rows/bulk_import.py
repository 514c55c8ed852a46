"""Importing turns with the real model, against the model alone; and the memory that it takes."""

from collections.abc import Sequence
from itertools import cycle, islice

import numpy as np

from bench.compare.processes import isolated
from bench.compare.resident import peak_mb, resident_mb
from bench.compare.results import Result, Target, Timing
from bench.compare.systems import ours
from bench.compare.systems.records import Record
from bench.compare.timing import interleave
from bench.compare.workbench import Workbench, scratch
from executors.vectors import Vectors
from retrieval import Embedder, Memory
from retrieval.embedding.models import DEFAULT_MODEL, embed_with

_IMPORT, _MODEL = "add_many", "the model alone, sorted by length"
_TURNS = 1000
_ROUNDS = 8  # each side goes first in half of them
_WARM_UP_TURNS = 20
_STREAMS = (5_000, 50_000)  # records
_DIMENSIONS = 384


def measure(bench: Workbench) -> Result:
    turns = [turn for corpus in bench.corpora for turn in corpus.records]
    # Ids repeat between conversations, and a repeated text would be embedded only once.
    distinct = list({turn["text"]: {**turn, "id": None} for turn in turns}.values())
    batch = distinct[: bench.scaled(_TURNS)]
    runs = interleave(
        {_IMPORT: _import, _MODEL: _embed}, [batch] * _ROUNDS, warm_up=[distinct[-_WARM_UP_TURNS:]]
    )
    rates = {name: len(batch) / run.p50 for name, run in runs.items()}
    peaks = {_IMPORT: peak_mb(), _MODEL: None}
    short, long = map(bench.scaled, _STREAMS)
    less, more = (isolated(_growth, distinct, count) for count in (short, long))
    return Result(
        [
            Target("throughput / the model's", rates[_IMPORT] / rates[_MODEL], "at least", 0.9),
            Target("memory growth, for 10 times the records", more / less, "at most", 2),
        ],
        [
            Timing.of(name, run, peaks[name], {"turns a second": rates[name]})
            for name, run in runs.items()
        ],
        [
            f"{len(batch):,} LoCoMo turns into a new SQLite file.",
            f"One add_many of a generator raises a process's peak by {less:,.0f} MB for {short:,} "
            f"records and {more:,.0f} MB for {long:,}, with an instant stand-in for the model.",
        ],
    )


def _import(turns: Sequence[Record]) -> None:
    with scratch() as folder, Memory(folder / ours.FILE) as memory:
        memory.add_many(turns)


def _embed(turns: Sequence[Record]) -> None:
    embed_with(DEFAULT_MODEL, sorted((turn["text"] for turn in turns), key=len))


def _growth(turns: Sequence[Record], count: int) -> float:
    """The MB by which importing `count` distinct records raises the peak."""
    numbered = enumerate(islice(cycle(turns), count))
    stream = ({**turn, "text": f"{turn['text']} ({number})"} for number, turn in numbered)
    with (
        scratch() as folder,
        Memory(folder / ours.FILE, embedder=Embedder("stand-in", _stand_in)) as memory,
    ):
        before = resident_mb()
        memory.add_many(stream)
        return peak_mb() - before


def _stand_in(texts: list[str]) -> Vectors:
    return np.ones((len(texts), _DIMENSIONS), np.float32)
