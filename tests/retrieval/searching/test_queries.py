"""The caller's other wordings and sub-questions."""

from executors import Candidate, execute
from tests.executors.callbacks import ids, over, planned

DINNERS = [f"Dinner with the neighbours, evening {number}" for number in range(40)]
ALLERGY = {"id": "allergy", "text": "Shellfish brings me out in hives", "actor": "Ida"}
QUESTION = "what must be kept off the dinner menu?"


def test_a_query_finds_what_the_question_cannot(remembering):
    memory = remembering(ALLERGY, *DINNERS)

    alone, helped = memory.search(QUESTION), memory.search(QUESTION, queries=["shellfish hives"])

    assert "allergy" not in ids(alone)
    assert (helped.hits[0].id, helped.coverage) == ("allergy", "partial")
    assert "found by the query 'shellfish hives'" in helped.hits[0].why


def test_each_sub_question_has_its_answer_among_the_first(remembering):
    memory = remembering(ALLERGY, {"id": "oven", "text": "The oven is broken"}, *DINNERS)
    parts = ["dinner with the neighbours", "does the oven work?", "what gives me hives?"]

    assert {"allergy", "oven"} <= set(ids(memory.search("can I host?", queries=parts, k=4)))


def test_a_query_does_not_displace_a_direct_answer(remembering):
    memory = remembering(ALLERGY, {"id": "oven", "text": "The oven is broken"}, *DINNERS)

    response = memory.search("is the oven broken?", queries=["shellfish hives", "tax return"])

    assert (ids(response)[:2], response.coverage) == (["oven", "allergy"], "direct")


def test_a_query_keeps_the_questions_constraints_and_people(remembering):
    memory = remembering(ALLERGY, ALLERGY | {"id": "other", "actor": "Per"})
    options = {"queries": ["shellfish hives"]}

    assert ids(memory.search("what should Ida avoid?", **options))[0] == "allergy"
    assert ids(memory.search("what to avoid", where={"actor": "Per"}, **options)) == ["other"]
    assert ids(memory.search("warnings not from Per", **options)) == ["allergy"]


def test_queries_and_their_dates_are_part_of_the_cache_key(remembering):
    memory = remembering(ALLERGY)
    asked = [
        (None, "2026-03-10T09:00"),
        (["hives yesterday"], "2026-03-10T09:00"),
        (["hives yesterday"], "2026-03-11T09:00"),
        (["hives yesterday"], "2026-03-11T10:00"),
    ]

    caches = [memory.search(QUESTION, queries=queries, now=now).cache for queries, now in asked]

    assert caches == ["miss", "miss", "miss", "hit"]


def test_a_callback_gets_each_querys_passes_once_in_the_first_round():
    asked, notes = [], [Candidate(id="a", text="dinner"), Candidate(id="b", text="shellfish hives")]
    plan = planned("menu", queries=["menu", "shellfish hives"], mode="direct")

    assert ids(execute(plan, over(notes, asked=asked)))[0] == "b"
    assert [(each.purpose, each.query) for each in asked if each.kind == "text"] == [
        ("main", "menu"),
        ("query", "shellfish hives"),
    ]
