"""Caches what is worked out from records' texts, in one place that a deletion can empty."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from planner.text.tokenizer import forget_words

P = ParamSpec("P")
T = TypeVar("T")

_BUDGET = 32_000_000  # characters; the cache starts afresh once its texts have this many
_LEAST_COST = 2000  # of an entry, which bounds their number too

_results: dict[object, Any] = {}
_spent = 0


def cached_by_text(function: Callable[Concatenate[str, P], T]) -> Callable[Concatenate[str, P], T]:
    """For a pure function of a text and of other hashable arguments, given by position."""

    @wraps(function)
    def cached(text: str, /, *args: P.args, **kwargs: P.kwargs) -> T:
        global _spent
        result: T | None = _results.get(key := (function, text, args))
        if result is None:
            if _spent > _BUDGET:
                _empty()
            result = _results[key] = function(text, *args, **kwargs)
            _spent += max(len(text), _LEAST_COST)
        return result

    return cached


def forget_texts() -> None:
    _empty()
    forget_words()


def _empty() -> None:
    global _spent
    _results.clear()
    _spent = 0
