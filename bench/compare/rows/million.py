"""1,000,000 records in one tenant, against our own time for a tenth as many."""

from functools import partial

from bench.chatlog import RECIPE
from bench.compare.exact import FOUND, exact_top, share_found
from bench.compare.processes import footprint
from bench.compare.queries import Query
from bench.compare.results import Result, Target, Timing
from bench.compare.systems import ours
from bench.compare.timing import Contenders, interleave
from bench.compare.workbench import LARGE, Workbench
from planner import PassKind

_QUERIES = 160
_WARM_UP = 30


def measure(bench: Workbench) -> Result:
    log, tenth = bench.chat_log(10 * LARGE), bench.chat_log(LARGE)
    store, tenth_store = bench.log_store(log), bench.log_store(tenth)
    spare, queries = bench.log_queries(_QUERIES)
    warm_up = spare[:_WARM_UP]
    # Both logs have the same speakers, so a question is reworded alike for both.
    vectors = ours.rehearse(tenth_store, warm_up + queries)
    peak = footprint(partial(ours.opened, store, vectors), warm_up + queries)
    name, tenth_name = f"{log.size:,} records", f"{tenth.size:,} records"
    with ours.open_memory(store, vectors) as memory, ours.opened(tenth_store, vectors) as smaller:
        contenders: Contenders[Query] = {name: partial(ours.search, memory), tenth_name: smaller}
        runs = interleave(contenders, queries, warm_up=warm_up)
        nearest = list(map(ours.single_pass(memory, PassKind.VECTOR), queries))
    share = share_found(nearest, exact_top(log, queries))
    return Result(
        [
            Target(
                f"p50 / that of {tenth_name}", runs[name].p50 / runs[tenth_name].p50, "at most", 6
            ),
            Target("peak MB of a searching process", peak, "at most", 1343),
            Target(FOUND, share, "at least", 0.95),
        ],
        [
            Timing.of(name, runs[name], peak, {FOUND: share}),
            Timing.of(tenth_name, runs[tenth_name]),
        ],
        [RECIPE],
    )
