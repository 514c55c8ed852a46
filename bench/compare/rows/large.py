"""100,000 records in one tenant, with and without filters, beside LanceDB."""

import random
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

from bench.chatlog import BUCKETS, RECIPE
from bench.compare.exact import FOUND, exact_top, share_found
from bench.compare.lance_setup import WANTED_SHARE, least_effort, log_table
from bench.compare.processes import footprint
from bench.compare.queries import Query, Searcher
from bench.compare.results import LANCE, OURS, Result, Target, Timing
from bench.compare.systems import lance, ours
from bench.compare.timing import interleave
from bench.compare.workbench import LARGE, Workbench
from planner import PassKind

_CASES = {"unfiltered": None, "filter 1%": 1, "filter 10%": 10, "filter 50%": 50}
_QUERIES = 160  # for each case
_WARM_UP = 30  # likewise; LanceDB is calibrated on more


def measure(bench: Workbench) -> Result:
    log = bench.chat_log(LARGE)
    store, folder = bench.log_store(log), log_table(log)
    spare, *timed = bench.log_queries(*[_QUERIES] * len(_CASES))
    asked = [query for each in (spare, *timed) for query in each]
    vectors = ours.rehearse(store, asked)
    result = Result(notes=[f"{log.size:,} records. {RECIPE}"])
    with ours.open_memory(store, vectors) as memory, ExitStack() as stack:
        table = lance.open_table(folder)
        revisions: dict[str, Searcher] = {OURS: partial(ours.search, memory)}
        if earlier := bench.earlier:
            opener = ours.prepare(bench.log_store(log, earlier), asked, earlier)
            revisions[earlier.name] = stack.enter_context(opener())
        for (case, percent), unfiltered in zip(_CASES.items(), timed, strict=True):
            practice, queries = _filtered(spare, percent), _filtered(unfiltered, percent)
            effort, warm_up = least_effort(folder, log, practice), practice[:_WARM_UP]
            contenders = revisions | {LANCE: partial(lance.hybrid, table, effort)}
            runs = interleave(contenders, queries, warm_up=warm_up)
            exact = exact_top(log, queries)
            shares = {
                OURS: share_found(map(ours.single_pass(memory, PassKind.VECTOR), queries), exact),
                LANCE: share_found(map(partial(lance.nearest, table, effort), queries), exact),
            }
            figures = {name: {FOUND: share} for name, share in shares.items()}
            peaks = {
                OURS: footprint(partial(ours.opened, store, vectors), warm_up),
                LANCE: footprint(partial(lance.opened, folder, effort), warm_up),
            }
            result.targets += [
                Target(
                    f"{case}: p50 / {LANCE}'s", runs[OURS].p50 / runs[LANCE].p50, "at most", 0.55
                ),
                Target(f"{case}: {FOUND}", shares[OURS], "at least", WANTED_SHARE),
            ]
            result.timings += [
                Timing.of(f"{case}: {name}", run, peaks.get(name), figures.get(name))
                for name, run in runs.items()
            ]
            named = {f"{case}: {name}": run for name, run in runs.items()}
            result.ratios |= bench.ratio_to_earlier(named, f"{case}: ")
            result.notes.append(f"{case}: LanceDB's IVF_RQ index is searched with {effort}.")
    return result


def _filtered(queries: Sequence[Query], percent: int | None) -> Sequence[Query]:
    """The filter moves from query to query, so that remembering one mask is of little use."""
    if percent is None:
        return queries
    starts = random.Random(0).choices(range(BUCKETS - percent + 1), k=len(queries))
    return [
        replace(query, buckets=range(start, start + percent))
        for query, start in zip(queries, starts, strict=True)
    ]
