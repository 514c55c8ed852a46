"""Runs work in a new process."""

from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import ParamSpec, TypeVar

from bench.compare.queries import Opener, Query
from bench.compare.resident import peak_mb

P = ParamSpec("P")
T = TypeVar("T")


def isolated(function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """Call a function in a process that has none of this one's imports, caches or heap."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *args, **kwargs).result()


def footprint(opener: Opener, queries: Sequence[Query]) -> float:
    """The peak MB of a process that does nothing but open one system and search it."""
    return isolated(_search_all, opener, queries)


def _search_all(opener: Opener, queries: Sequence[Query]) -> float:
    with opener() as search:
        for query in queries:
            search(query)
    return peak_mb()
