"""Planning a question, against embedding it."""

from collections.abc import Callable

from bench.compare.queries import Query
from bench.compare.results import OURS, Result, Target, Timing
from bench.compare.revisions import Revision
from bench.compare.timing import interleave
from bench.compare.workbench import Conversations, Workbench
from retrieval.embedding.models import DEFAULT_MODEL, embed_with

_EMBED = "embed the question"


def measure(bench: Workbench) -> Result:
    locomo = bench.conversations()
    contenders = {revision.name: _planner(revision, locomo) for revision in bench.revisions}
    contenders[_EMBED] = lambda query: embed_with(DEFAULT_MODEL, [query.text])
    runs = interleave(contenders, locomo.distinct_queries, warm_up=locomo.warm_up)
    return Result(
        [Target("p50 / embedding's", runs[OURS].p50 / runs[_EMBED].p50, "at most", 0.05)],
        [Timing.of(name, run) for name, run in runs.items()],
        ["LoCoMo's questions, each seen once. Building and checking the Request is included."],
        bench.ratio_to_earlier(runs),
    )


def _planner(revision: Revision, locomo: Conversations) -> Callable[[Query], object]:
    planner = revision.load("planner")
    catalogs: dict[str | None, object] = {
        tenant: planner.Catalog(
            actors={turn["actor"] for turn in turns},
            threads={turn["thread"] for turn in turns},
            passes=set(planner.PassKind) - {planner.PassKind.TITLE},
        )
        for tenant, turns in locomo.tenants.items()
    }
    return lambda query: planner.plan(
        planner.Request(query.text, now=query.now), catalogs[query.tenant]
    )
