"""Planning a question, against embedding it."""

from bench.compare.queries import Query
from bench.compare.results import Result, Target, Timing
from bench.compare.timing import interleave
from bench.compare.workbench import Workbench
from planner import Catalog, PassKind, Plan, Request, plan
from retrieval.embedding.models import DEFAULT_MODEL, embed_with

_PLAN, _EMBED = "plan", "embed the question"


def measure(bench: Workbench) -> Result:
    locomo = bench.conversations()
    catalogs: dict[str | None, Catalog] = {
        tenant: Catalog(
            actors={turn["actor"] for turn in turns},
            threads={turn["thread"] for turn in turns},
            passes=set(PassKind) - {PassKind.TITLE},
        )
        for tenant, turns in locomo.tenants.items()
    }

    def plan_for(query: Query) -> Plan:
        return plan(Request(query.text, now=query.now), catalogs[query.tenant])

    runs = interleave(
        {_PLAN: plan_for, _EMBED: lambda query: embed_with(DEFAULT_MODEL, [query.text])},
        locomo.distinct_queries,
        warm_up=locomo.warm_up,
    )
    return Result(
        [Target("p50 / embedding's", runs[_PLAN].p50 / runs[_EMBED].p50, "at most", 0.03)],
        [Timing.of(name, run) for name, run in runs.items()],
        ["LoCoMo's questions, each seen once. Building and checking the Request is included."],
    )
