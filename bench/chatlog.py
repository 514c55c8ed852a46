"""A seeded chat log of any length, recombined from a few real texts and their vectors."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import xxhash
from numpy.typing import NDArray

from executors.vectors import Vectors, unit_rows

# The years that LoCoMo's questions speak of, so that their time windows hold records.
START, END = datetime(2022, 1, 1, tzinfo=UTC), datetime(2024, 1, 1, tzinfo=UTC)
BUCKETS = 100  # each record falls in one at random, so a filter can keep a chosen percentage
BATCH = 5000

_THREAD_TURNS = 20
_ASIDE_WORDS = 8
_ASIDE_WEIGHTS = (0.4, 1.0)
_NOISE = 0.25  # its expected length, beside the turn's vector of length 1

RECIPE = (
    "The large stores are synthetic. A record is a real turn followed by the first "
    f"{_ASIDE_WORDS} words of another turn or of a Wikipedia passage; its vector mixes their real "
    f"vectors with seeded noise. Threads replay {_THREAD_TURNS} consecutive turns with their "
    f"speakers, and times run evenly from {START:%Y} to {END:%Y}."
)


@dataclass(frozen=True)
class Sources:
    """Turns in the order in which they were said, then any other texts. Each has a vector."""

    texts: Sequence[str]
    vectors: Vectors
    speakers: Sequence[str]  # of the turns


class Batch(NamedTuple):
    numbers: range
    turns: NDArray[np.int64]
    asides: NDArray[np.int64]
    buckets: NDArray[np.int64]
    vectors: Vectors


@dataclass(frozen=True)
class ChatLog:
    """Made afresh a batch at a time, so that a million records are never held at once."""

    sources: Sources
    size: int
    seed: int = 0

    @property
    def name(self) -> str:
        """Changes with the size, the seed, the sources and the recipe."""
        digest = xxhash.xxh3_64()
        for record in islice(self.records(), BATCH):
            # A vector's last digits depend on the processor.
            digest.update(record.pop("vector").round(2).tobytes() + repr(record).encode())
        return f"{self.size}-{digest.hexdigest()[:8]}"

    def batches(self) -> Iterator[Batch]:
        random = np.random.default_rng(self.seed)
        for start in range(0, self.size, BATCH):
            yield self._batch(range(start, min(start + BATCH, self.size)), random)

    def records(self) -> Iterator[dict[str, Any]]:
        """Mappings of `Memory.add`'s arguments."""
        texts, step = self.sources.texts, (END - START) / self.size
        for batch in self.batches():
            for number, turn, aside, bucket, vector in zip(*batch, strict=True):
                yield {
                    "id": record_id(number),
                    "text": " ".join([texts[turn], *texts[aside].split()[:_ASIDE_WORDS]]),
                    "actor": self.sources.speakers[turn],
                    "thread": f"chat-{number // _THREAD_TURNS}",
                    "time": START + number * step,
                    "metadata": {"bucket": int(bucket)},
                    "vector": vector,
                }

    def _batch(self, numbers: range, random: np.random.Generator) -> Batch:
        real, said, count = self.sources.vectors, len(self.sources.speakers), len(numbers)
        threads, places = np.divmod(np.arange(count), _THREAD_TURNS)
        turns = (random.integers(said, size=threads[-1] + 1)[threads] + places) % said
        # Turns make new neighbourhoods near the questions, and passages widen the vocabulary.
        asides = random.integers(random.choice([said, len(real)], count))
        weights = random.uniform(*_ASIDE_WEIGHTS, (count, 1)).astype(np.float32)
        noise = random.standard_normal((count, real.shape[1]), np.float32)
        mixed = real[turns] + weights * real[asides] + _NOISE / real.shape[1] ** 0.5 * noise
        return Batch(numbers, turns, asides, random.integers(BUCKETS, size=count), unit_rows(mixed))


def record_id(number: int) -> str:
    return f"{number:07d}"
