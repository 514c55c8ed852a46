"""A whole search of LoCoMo, in which the default model embeds the question."""

from contextlib import ExitStack
from functools import partial

from bench.compare.results import Result, Timing
from bench.compare.systems import ours
from bench.compare.timing import interleave
from bench.compare.workbench import Workbench, scratch

_QUERIES = 600


def measure(bench: Workbench) -> Result:
    locomo = bench.conversations()
    with scratch() as folder, ExitStack() as stack:
        contenders = {}
        for revision in bench.revisions:
            ours.fill(store := folder / f"{revision.name}.db", locomo.tenants, revision)
            memory = stack.enter_context(revision.load("retrieval").Memory(store, cache=False))
            contenders[revision.name] = partial(ours.search, memory)
        queries = locomo.distinct_queries[:_QUERIES]
        runs = interleave(contenders, queries, warm_up=locomo.warm_up)
    return Result(
        timings=[Timing.of(name, run) for name, run in runs.items()],
        notes=["LoCoMo in a SQLite file, with the real model. No question is repeated."],
        ratios=bench.ratio_to_earlier(runs),
    )
