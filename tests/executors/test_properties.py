"""What holds for every request, whatever the callback returns."""

import asyncio
from dataclasses import replace
from datetime import UTC, datetime

from hypothesis import given, settings
from hypothesis import strategies as st

from executors import Cache, CacheStatus, Candidate, aexecute, execute
from tests.executors.callbacks import over, planned

DAYS = st.integers(1, 12).map(lambda day: datetime(2026, 3, day, 9, tzinfo=UTC))
ACTORS = st.sampled_from(["Ana", "Bo"])
TEXTS = st.lists(st.sampled_from("boiler roof Postgres Kafka moved Mira owner".split()), min_size=1)
CANDIDATES = st.lists(
    st.fixed_dictionaries(
        {"text": TEXTS.map(" ".join)},
        optional={
            "time": DAYS,
            "actor": ACTORS,
            "key": st.just("k"),
            "source": st.just("faq"),
            "tenant": st.sampled_from(["default", "other"]),
            "metadata": st.fixed_dictionaries({"n": st.integers(0, 9)}),
            "vector": st.lists(st.integers(-2, 2), min_size=2, max_size=2),
        },
    ),
    max_size=40,
).map(lambda rows: [Candidate(id=str(n), **row) for n, row in enumerate(rows)])
YESTERDAY = "what did we say about the boiler yesterday"
QUESTIONS = st.sampled_from(
    [
        YESTERDAY,
        "boiler",
        "latest roof",
        "Postgres vs Kafka",
        "how many times did we discuss Kafka",
        "where does the owner of Postgres live?",
    ]
)
OPTIONS = st.fixed_dictionaries(
    {"k": st.integers(1, 6), "mode": st.sampled_from(["direct", "auto", "agentic"])},
    optional={
        "max_rounds": st.integers(1, 3),
        "since": st.just(datetime(2026, 3, 4, 9, tzinfo=UTC)),
        "until": st.just(datetime(2026, 3, 10, 9, tzinfo=UTC)),
        "as_of": DAYS,
        "where": st.sampled_from([{"actor": {"$ne": "Bo"}}, {"metadata.n": {"$gte": 5}}]),
        "exact_evidence": st.booleans(),
        "min_score": st.sampled_from([0, 0.3, 0.9]),
        "relax": st.booleans(),
        "diversity": st.sampled_from([0, 0.5, 1]),
    },
)
SEARCHES = given(CANDIDATES, QUESTIONS, OPTIONS, st.booleans())


def meets_the_callers_constraints(hit, options):
    """Written out by hand, so that it does not share the executor's mistakes."""
    where, time = options.get("where", {}), hit.time
    return all(
        [
            "since" not in options or (time and time >= options["since"]),
            "until" not in options or (time and time < options["until"]),
            "as_of" not in options or (time and time <= options["as_of"]),
            "actor" not in where or hit.actor == "Ana",
            "metadata.n" not in where or hit.metadata.get("n", 0) >= 5,
            not options.get("exact_evidence") or hit.source,
            hit.score >= options.get("min_score", 0),
        ]
    )


@settings(max_examples=400)
@SEARCHES
def test_no_hit_breaks_a_hard_constraint_unmarked_or_unasked(
    candidates, question, options, filters
):
    response = execute(planned(question, **options), over(candidates, filters=filters))

    for hit in response.hits:
        stated = meets_the_callers_constraints(hit, options)
        worded = question != YESTERDAY or bool(hit.time and hit.time.day == 9)
        assert candidates[int(hit.id)].tenant != "other"
        assert stated or options.get("relax") is True
        assert worded or options.get("relax") is not False
        assert hit.relaxed == (not stated or not worded)
    if any(hit.relaxed for hit in response.hits):
        assert response.relaxations
        assert response.coverage != "direct"


@settings(max_examples=200)
@SEARCHES
def test_hits_and_rounds_stay_within_their_budgets(candidates, question, options, filters):
    asked = []
    response = execute(planned(question, **options), over(candidates, filters=filters, asked=asked))

    scores = [hit.score for hit in response.hits]
    budget = {"direct": 1, "auto": 2, "agentic": 3}[options["mode"]]
    assert len({hit.id for hit in response.hits}) == len(scores) <= options["k"]
    assert [1, *scores, 0] == sorted([1, *scores, 0], reverse=True)
    assert 1 <= response.rounds <= min(budget, options.get("max_rounds", 3))
    assert len(response.passes) == len(asked)


@SEARCHES
def test_sync_and_async_agree(candidates, question, options, filters):
    plan, run_pass = planned(question, **options), over(candidates, filters=filters)

    async def out_of_order(p):
        for _ in range(-len(p.query) % 5):
            await asyncio.sleep(0)
        return run_pass(p)

    assert asyncio.run(aexecute(plan, out_of_order)) == execute(plan, run_pass)


@given(CANDIDATES, st.lists(st.tuples(QUESTIONS, OPTIONS), min_size=1, max_size=4))
def test_cached_and_fresh_agree(candidates, searches):
    cache, run_pass = Cache(), over(candidates)
    for question, options in searches:
        execute(planned(question, **options), run_pass, cache=cache)

    for question, options in searches:
        plan = planned(question, **options, now="2026-03-10T20:00Z")
        fresh = replace(execute(plan, run_pass), cache=CacheStatus.HIT)
        assert execute(plan, run_pass, cache=cache) == fresh
