"""The throughput of 8 threads and of 100 async tasks on one Memory, against one thread's."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain
from time import perf_counter

from bench.compare.queries import Query
from bench.compare.results import Result, Target, Timing
from bench.compare.systems import ours
from bench.compare.timing import Contenders, Run, interleave
from bench.compare.workbench import Workbench, scratch
from retrieval import AsyncMemory, Memory

_THREADS, _TASKS = 8, 100
_ONE = "1 thread"
_ROUNDS = 3
_QUERIES = 500  # in a round


def measure(bench: Workbench) -> Result:
    locomo = bench.conversations()
    # Distinct, because identical searches that overlap may share one execution.
    queries = locomo.distinct_queries[:_QUERIES]
    with scratch() as folder, asyncio.Runner() as loop:
        ours.fill(store := folder / ours.FILE, locomo.tenants)
        vectors = ours.rehearse(store, queries)
        awaited = AsyncMemory(store, embedder=vectors.embedder, cache=False)
        with ours.open_memory(store, vectors) as memory:
            contenders: Contenders[list[Query]] = {
                _ONE: partial(_on_threads, memory, 1),
                f"{_THREADS} threads": partial(_on_threads, memory, _THREADS),
                f"{_TASKS} async tasks": lambda asked: loop.run(_in_tasks(awaited, asked)),
            }
            # A whole round warms up, so that no side is the first to meet a question.
            runs = interleave(contenders, [queries] * _ROUNDS, warm_up=[queries])
        loop.run(awaited.close())
    rates = {name: len(queries) / run.p50 for name, run in runs.items()}
    return Result(
        [
            Target(f"{name}: throughput / one thread's", rate / rates[_ONE], "at least", 0.7)
            for name, rate in rates.items()
            if name != _ONE
        ],
        [
            Timing.of(name, Run([*chain(*run.answers)]), None, {"searches a second": rates[name]})
            for name, run in runs.items()
        ],
        [
            f"LoCoMo in a SQLite file; the median of {_ROUNDS} rounds of {len(queries):,} distinct "
            "questions. A search's time includes its waits."
        ],
    )


def _on_threads(memory: Memory, threads: int, queries: Sequence[Query]) -> list[float]:
    """The seconds that each search took."""
    search = {"search": partial(ours.search, memory)}

    def work(first: int) -> list[float]:
        return interleave(search, queries[first::threads])["search"].seconds

    with ThreadPoolExecutor(threads) as pool:
        return [*chain(*pool.map(work, range(threads)))]


async def _in_tasks(memory: AsyncMemory, queries: Sequence[Query]) -> list[float]:
    seconds = []

    async def work(first: int) -> None:
        for query in queries[first::_TASKS]:
            started = perf_counter()
            tenant = memory.for_tenant(query.tenant or ours.ONLY)
            ours.ids(await tenant.search(query.text, **ours.options(query)))
            seconds.append(perf_counter() - started)

    await asyncio.gather(*map(work, range(_TASKS)))
    return seconds
