"""A search answered from the cache, against one that embeds its question and runs its passes."""

from functools import partial

from bench.compare.results import Result, Target, Timing
from bench.compare.systems import ours
from bench.compare.timing import interleave
from bench.compare.workbench import Workbench, scratch
from retrieval import Memory

_HIT, _UNCACHED = "cache hit", "uncached, with embedding"
_QUERIES = 400  # they fit in the default cache


def measure(bench: Workbench) -> Result:
    locomo = bench.conversations()
    queries = locomo.distinct_queries[:_QUERIES]
    with scratch() as folder:
        ours.fill(store := folder / ours.FILE, locomo.tenants)
        with Memory(store) as cached, Memory(store, cache=False) as uncached:
            for query in queries:
                ours.respond(cached, query)
            runs = interleave(
                {_HIT: partial(ours.respond, cached), _UNCACHED: partial(ours.respond, uncached)},
                queries,
                warm_up=locomo.warm_up,
            )
    if misses := sum(response.cache != "hit" for response in runs[_HIT].answers):
        raise RuntimeError(f"{misses} repeated searches were not answered from the cache")
    return Result(
        [
            Target(
                "p50 / an uncached search's", runs[_HIT].p50 / runs[_UNCACHED].p50, "at most", 0.03
            )
        ],
        [Timing.of(name, run) for name, run in runs.items()],
        ["LoCoMo in a SQLite file, with the real model. No uncached question is repeated."],
    )
