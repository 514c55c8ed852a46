import dataclasses
import os
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from planner import Catalog, InputError, Pass, Request, Settings, plan
from planner.signature import paraphrase_guard

NOW = "2026-03-10T12:00Z"
TEAM = Catalog(actors=["Bo", "Will", "April", "Ana Silva"], threads=["standup"])


def planned(question, catalog=TEAM, **options):
    return plan(Request(question, **{"now": NOW, **options}), catalog)


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("what is the wifi password", "direct"),
        ("what did we decide yesterday", "temporal"),
        ("latest deploy", "temporal"),
        ("what did Bo say about billing", "scoped"),
        ("what came up in the standup", "scoped"),
        ("Postgres vs DynamoDB", "comparison"),
        ("iPhone or Pixel?", "comparison"),
        ("tea or coffee is in the cupboard", "direct"),
        ("which is cheaper, S3 or GCS?", "comparison"),
        ("which queues have we tried", "family"),
        ("where does the owner of billing live", "multi_hop"),
        ("where does Bo's manager live", "multi_hop"),
        ("how many times did we discuss pricing", "aggregation"),
        ("may I reset it", "direct"),
        ("the march was long", "direct"),
        ("the whole team", "direct"),
        ("canvas account", "direct"),
    ],
)
def test_the_main_class(question, expected):
    assert planned(question).classification.main == expected


@pytest.mark.parametrize(
    ("question", "order", "terms"),
    [
        ("last 2 deploys", "newest", ("deploy",)),
        ("who ran Bo's first deploy", "oldest", ("run", "deploy")),
        ("the last 4 digits", None, ("last", "4", "digit")),
        ("the first floor", None, ("first", "floor")),
        ("the last page of the lease", None, ("last", "page", "leas")),
        ("what did I think at first", None, ("think", "first")),
        ("what is new york like", None, ("new", "york", "like")),
        ("did Bo catch me a fish", None, ("catch", "fish")),
    ],
)
def test_words_of_order_leave_the_topic_only_where_they_pick_by_time(question, order, terms):
    reading = planned(question).reading

    assert (reading.order, reading.terms) == (order, terms)


def test_mixed_signals_all_fire_and_lower_the_confidence():
    plain = planned("compare S3 and GCS").classification
    mixed = planned("compare S3 and GCS as Bo did yesterday").classification

    assert mixed.classes == ("comparison", "temporal", "scoped")
    assert [cue.words for cue in mixed.cues] == ["compare", "yesterday", "Bo"]
    assert mixed.confidence < plain.confidence


@pytest.mark.parametrize(
    ("question", "actors"),
    [
        ("Will will call", ("Will",)),
        ("Will Bo call?", ("Bo",)),
        ("who will call", ()),
        ("what is ana's plan", ("Ana Silva",)),
        ("the bonus is late", ()),
        ("what did April say", ("April",)),
        ("what did we ship in April", ()),
        ("what did we ship on 3 April 2025", ()),
    ],
)
def test_actors_are_whole_names(question, actors):
    assert planned(question).reading.actors == actors


def test_names_and_dates_leave_the_query_text():
    first = planned("what did Bo say about billing in the standup last week").passes[0]

    assert (first.kind, first.query) == ("text", "billing")


@pytest.mark.parametrize(
    ("question", "hard"),
    [
        ("what did we discuss on Friday", True),
        ("what did we talk about yesterday", True),
        ("what did we say about billing yesterday", True),
        ("On Friday, what did Bo say?", True),
        ("what happened on Friday", True),
        ("where did Bo travel in May", False),
        ("what did I say about my trip in May", False),
        ("what did we decide about Friday", False),
        ("what did we decide about tomorrow", False),
        ("what did we say about yesterday's outage", False),
    ],
)
def test_only_wording_that_dates_the_conversation_is_hard(question, hard):
    result = planned(question)

    assert result.reading.windows
    assert bool(result.constraints) == bool(result.passes[0].filter) == hard


@pytest.mark.parametrize(
    ("question", "facets"),
    [
        ("Postgres vs DynamoDB for billing", ["Postgres", "DynamoDB"]),
        ("compare Kafka, SQS and Rabbit MQ", ["Kafka", "SQS", "Rabbit MQ"]),
        ("what is the difference between tea and coffee?", ["tea", "coffee"]),
        ("is Lyon bigger than Nice", ["Lyon", "Nice"]),
        ("Which came first, the fire or the flood?", ["the fire", "the flood"]),
        ("who owns billing and when is the demo?", ["who owns billing", "when is the demo?"]),
        ("salt and pepper", []),
    ],
)
def test_sides_and_parts_become_facets_with_passes_of_their_own(question, facets):
    result = planned(question)

    assert [facet.label for facet in result.reading.facets] == facets
    assert any(each.purpose == "facet" for each in result.passes) == (facets != [])


def test_a_template_adds_other_wordings():
    queries = [each.query for each in planned("who owns billing").passes]

    assert any("responsible" in query and "billing" in query for query in queries)


def test_kinds_replace_routing_and_never_filter():
    routed, asked = planned("wifi password"), planned("wifi password", kinds=["rule"])

    assert (routed.passes[0].kinds, asked.passes[0].kinds) == (("fact", "document"), ("rule",))
    assert not asked.passes[0].filter


@pytest.mark.parametrize(
    ("options", "rounds"),
    [({"mode": "direct"}, 1), ({}, 2), ({"mode": "agentic"}, 3), ({"max_rounds": 1}, 1)],
)
def test_modes_bound_the_rounds(options, rounds):
    result = planned("wifi password", **options)

    assert (result.max_rounds, bool(result.follow_ups)) == (rounds, rounds > 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 0}, "k must be"),
        ({"k": True}, "k must be"),
        ({"mode": "fast"}, "direct, auto, agentic"),
        ({"since": "2026-02-01", "until": "2026-01-01"}, "since must be before until"),
        ({"tz": "Mars/Olympus"}, "unknown time zone"),
        ({"min_score": 5}, "from 0 to 1"),
        ({"kinds": "fact"}, "a list"),
        ({"timeout": 0}, "positive"),
        ({"top_k": 3}, "unknown search option 'top_k'"),
    ],
)
def test_a_bad_option_fails_when_the_request_is_made(options, message):
    with pytest.raises(InputError, match=message):
        Request("anything", **options)


def test_only_a_relative_date_needs_now():
    assert plan(Request("what happened in June 2021")).constraints
    with pytest.raises(InputError, match=r"'yesterday' depends on today's date"):
        plan(Request("what happened yesterday"))


WORDS = "what did we Bo say vs or and yesterday since May latest how many times of the ? , 's ERR-1"
QUESTIONS = st.lists(st.sampled_from(WORDS.split()) | st.text(), min_size=1).map(" ".join)


@given(QUESTIONS.filter(str.strip), st.sampled_from([["text"], ["vector"], ["text", "vector"]]))
def test_equal_requests_give_equal_plans_within_the_catalog(question, kinds):
    one, other = (planned(question, Catalog(actors=["Bo"], passes=kinds)) for _ in range(2))

    assert (one, hash(one), one.signature) == (other, hash(other), other.signature)
    assert one.passes
    assert {each.kind for each in one.passes} <= set(kinds)


def test_the_signature_follows_the_window_and_not_the_clock():
    def signature(now):
        return planned("what did we decide yesterday", now=now).signature

    assert signature("2026-03-10T00:01Z") == signature("2026-03-10T23:59Z")
    assert signature("2026-03-10T23:59Z") != signature("2026-03-11T00:01Z")


def test_everything_that_changes_the_answer_changes_the_signature():
    variations = [
        {},
        {"k": 3},
        {"tenant": "other"},
        {"mode": "agentic"},
        {"tz": "Asia/Tokyo"},
        {"where": {"metadata.x": 1}},
        {"where": {"metadata.x": True}},
        {"prefer": {"metadata.x": 1}},
        {"since": "2026-01-01"},
        {"until": "2026-01-01"},
        {"as_of": "2026-01-01"},
        {"kinds": []},
        {"exact_evidence": True},
        {"min_score": 0},
        {"relax": False},
        {"diversity": 0},
        {"rerank": False},
    ]
    plans = [planned("wifi", **options) for options in variations]
    plans += [planned("wifi", Catalog()), plan(plans[0].request, TEAM, settings=Settings(reach=1))]

    assert len({each.signature for each in plans}) == len(plans)


def test_the_signature_is_the_same_in_another_process():
    code = (
        "from planner import *; print(plan(Request('Bo vs Ana'), Catalog(actors={'Bo', 'Ana'}),"
        " settings=Settings(off={'hops', 'titles', 'facets'})).signature)"
    )
    printed = {
        subprocess.check_output(
            [sys.executable, "-c", code], env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for seed in "123"
    }

    assert len(printed) == 1


def test_only_the_first_32_names_and_identifiers_are_kept():
    reading = planned("see " + ", ".join(f"ERR-{number}" for number in range(100))).reading

    assert reading.identifiers == tuple(f"err{number}" for number in range(32))
    assert len(reading.names) == 32


def test_questions_that_differ_after_the_32nd_name_are_not_paraphrases():
    guests = ", ".join(f"Gu{first}{second}" for first in "bcdfgh" for second in "bcdfgh")
    plans = [planned(f"who met {guests}, {last}") for last in ("Zoe", "Zack")]

    assert len({paraphrase_guard(p.request, p.reading, p.settings) for p in plans}) == 2


def test_a_planned_pass_is_an_ordinary_frozen_value():
    first = planned("wifi").passes[0]
    built = Pass(**{field.name: getattr(first, field.name) for field in dataclasses.fields(Pass)})

    assert (first, hash(first), repr(first)) == (built, hash(built), repr(built))
    with pytest.raises(dataclasses.FrozenInstanceError):
        first.limit = 1
