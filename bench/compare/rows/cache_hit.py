"""A search answered from the cache, against one that embeds its question and runs its passes."""

from contextlib import ExitStack
from functools import partial

from bench.compare.results import OURS, Result, Target, Timing
from bench.compare.systems import ours
from bench.compare.timing import interleave
from bench.compare.workbench import Workbench, scratch
from retrieval import Memory

_HIT, _UNCACHED = "cache hit: ", "uncached, with embedding"
_QUERIES = 400  # they fit in the default cache


def measure(bench: Workbench) -> Result:
    locomo = bench.conversations()
    queries = locomo.distinct_queries[:_QUERIES]
    with scratch() as folder, ExitStack() as stack:
        hits = {}
        for revision in bench.revisions:
            ours.fill(store := folder / f"{revision.name}.db", locomo.tenants, revision)
            cached = stack.enter_context(revision.load("retrieval").Memory(store))
            for query in queries:
                ours.respond(cached, query)
            hits[_HIT + revision.name] = partial(ours.respond, cached)
        uncached = stack.enter_context(Memory(folder / f"{OURS}.db", cache=False))
        contenders = hits | {_UNCACHED: partial(ours.respond, uncached)}
        runs = interleave(contenders, queries, warm_up=locomo.warm_up)
    if misses := sum(response.cache != "hit" for name in hits for response in runs[name].answers):
        raise RuntimeError(f"{misses} repeated searches were not answered from the cache")
    ratio = runs[_HIT + OURS].p50 / runs[_UNCACHED].p50
    return Result(
        [Target("p50 / an uncached search's", ratio, "at most", 0.03)],
        [Timing.of(name, run) for name, run in runs.items()],
        ["LoCoMo in a SQLite file, with the real model. No uncached question is repeated."],
        bench.ratio_to_earlier(runs, _HIT),
    )
