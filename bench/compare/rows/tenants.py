"""10,000 small tenants that do not fit the memory budget together."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import cycle, islice
from pathlib import Path

from bench.chatlog import ChatLog
from bench.compare.processes import isolated
from bench.compare.queries import Query
from bench.compare.resident import peak_mb, resident_mb
from bench.compare.results import Result, Target, Timing
from bench.compare.systems import ours
from bench.compare.timing import Contenders, interleave
from bench.compare.workbench import Workbench, scratch
from planner import Settings
from retrieval import Memory

_WARM, _ALONE, _COLD = "warm, among the others", "alone in a store", "not in memory"
_TENANTS = 10_000
_RECORDS = 50  # in each
_BUDGET_MB = 256
_UNLIMITED = Settings(memory_budget=1 << 40)
_SAMPLE = 10  # one tenant in this many is loaded to see what all would need
_QUERIES = 400


def measure(bench: Workbench) -> Result:
    log = bench.chat_log(_TENANTS * _RECORDS)
    names = [f"tenant-{number}" for number in range(log.size // _RECORDS)]
    store = bench.our_store(f"tenants-{log.name}", partial(_fill, log, names))
    budget = _BUDGET_MB * bench.scale
    settings = Settings(memory_budget=round(budget * 2**20))
    warm_up, queries = bench.log_queries(_QUERIES)
    sample = names[::_SAMPLE]
    needed = isolated(_unlimited_growth, store, sample, warm_up) * len(names) / len(sample)
    with scratch() as folder:
        isolated(_fill, log, names[:1], lone_store := folder / ours.FILE)
        # In a process of its own, or tenants would be loaded into heap that was freed earlier.
        growth, timings = isolated(_crowd, store, lone_store, settings, names, warm_up, queries)
    warm, alone = (timings[name].p50_ms for name in (_WARM, _ALONE))
    return Result(
        [
            Target("MB that all tenants would need", needed, "at least", budget),
            Target("peak MB of growth while all are searched", growth, "at most", budget),
            Target("a warm tenant's p50 / its p50 alone", warm / alone, "at most", 1.2),
        ],
        list(timings.values()),
        [
            f"{len(names):,} tenants of {_RECORDS} synthetic records, under a budget of "
            f"{budget:g} MB. Growth is in resident memory, from just after a warm-up. What all "
            f"would need is extrapolated from 1 in {_SAMPLE}, loaded without a budget."
        ],
    )


def _fill(log: ChatLog, names: Sequence[str], store: Path) -> None:
    records = log.records()
    ours.fill(store, {name: islice(records, _RECORDS) for name in names})


def _visit(memory: Memory, names: Iterator[str], query: Query) -> None:
    """Search the next tenant. Rewordings depend on its speakers, so the vector is given."""
    memory.for_tenant(next(names)).search(query.text, vector=query.vector, **ours.options(query))


def _sweep(memory: Memory, names: Sequence[str], queries: Sequence[Query]) -> float:
    """Search each tenant once, and return the MB by which that raises the peak."""
    for query in queries:  # what is imported or compiled on first use is no tenant's cost
        _visit(memory, iter(names), query)
    before, remaining = resident_mb(), iter(names)
    for query in islice(cycle(queries), len(names)):
        _visit(memory, remaining, query)
    return peak_mb() - before


def _unlimited_growth(store: Path, names: Sequence[str], queries: Sequence[Query]) -> float:
    with ours.open_memory(store, ours.QueryVectors(), _UNLIMITED) as memory:
        return _sweep(memory, names, queries)


def _crowd(
    store: Path,
    lone_store: Path,
    settings: Settings,
    names: Sequence[str],
    warm_up: list[Query],
    queries: list[Query],
) -> tuple[float, dict[str, Timing]]:
    vectors = ours.rehearse(lone_store, [replace(q, tenant=names[0]) for q in warm_up + queries])
    with (
        ours.open_memory(store, vectors, settings) as crowded,
        ours.open_memory(lone_store, vectors, settings) as lone,
    ):
        growth = _sweep(crowded, names, warm_up)
        contenders: Contenders[Query] = {
            _WARM: partial(ours.search, crowded.for_tenant(names[0])),
            _ALONE: partial(ours.search, lone.for_tenant(names[0])),
            _COLD: partial(_visit, crowded, cycle(names[1:])),  # those longest out of use
        }
        runs = interleave(contenders, queries, warm_up=warm_up)
    peaks = {_WARM: peak_mb()}
    return growth, {name: Timing.of(name, run, peaks.get(name)) for name, run in runs.items()}
