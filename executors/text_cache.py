"""Caches of what was worked out from records' texts, which a deletion must be able to empty."""

from collections.abc import Callable
from functools import lru_cache
from typing import TypeVar, cast

from planner.text.tokenizer import forget_words

F = TypeVar("F", bound=Callable[..., object])

_emptiers: list[Callable[[], None]] = [forget_words]


def remembering(size: int) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        cached = lru_cache(size)(function)
        _emptiers.append(cached.cache_clear)
        return cast(F, cached)

    return decorate


def forget_texts() -> None:
    for empty in _emptiers:
        empty()
