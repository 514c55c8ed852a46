"""The text pass alone over 100,000 records, beside bm25s and rank-bm25."""

from bench.compare.results import OURS, Result, Target, Timing
from bench.compare.systems import ours
from bench.compare.systems.words import Libraries
from bench.compare.timing import interleave
from bench.compare.workbench import LARGE, Workbench
from planner import PassKind

_BM25S = "bm25s and a numpy top k"
_QUERIES = 600
_SLOW_QUERIES = 20


def measure(bench: Workbench) -> Result:
    log = bench.chat_log(LARGE)
    warm_up, queries = bench.log_queries(_QUERIES)
    libraries = Libraries((record["text"] for record in log.records()), ours.PASS_DEPTH)
    with ours.open_memory(bench.log_store(log), ours.QueryVectors()) as memory:
        contenders = {OURS: ours.single_pass(memory, PassKind.TEXT), _BM25S: libraries.bm25s}
        runs = interleave(contenders, queries, warm_up=warm_up)
    # Apart, because it reads every record and would leave the others with cold CPU caches.
    runs |= interleave({"rank-bm25": libraries.rank_bm25}, queries[:_SLOW_QUERIES])
    return Result(
        [Target("p50 / bm25s's", runs[OURS].p50 / runs[_BM25S].p50, "at most", 2)],
        [Timing.of(name, run) for name, run in runs.items()],
        [
            f"The best {ours.PASS_DEPTH} of {log.size:,} records, from the question's text. "
            "Our pass returns whole records, and the libraries return row numbers."
        ],
    )
