"""Cuts a stream into batches that are small in number and in size."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")

# Is told after each batch what is being done, how much is done, and the total or 0.
Progress = Callable[[str, int, int], object]

_MOST_ITEMS = 500
_MOST_CHARACTERS = 200_000  # some seconds of embedding, so that progress moves


def batched(items: Iterable[T], characters: Callable[[T], int]) -> Iterator[list[T]]:
    batch, size = [], 0
    for item in items:
        batch.append(item)
        size += characters(item)
        if len(batch) == _MOST_ITEMS or size >= _MOST_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
