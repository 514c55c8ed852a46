"""`related` offers the current records that a new text may repeat or replace."""

import pytest

from retrieval import InputError
from tests.conformance.matrix import on_each_ranking_path, on_one_store

FACTS = {
    "home": "I live in Leeds",
    "job": "I work for Harbin Logistics as a planner",
    "coffee": "I drink coffee every morning",
    "printer": "The printer on floor two needs toner",
    "asked": "Should I give up caffeine?",
}


def related(memory, text, **options):
    return [record.id for record in memory.related(text, **options)]


def fill(memory):
    memory.add_many({"id": id, "text": text, "time": "2024-01-01"} for id, text in FACTS.items())


@on_each_ranking_path
def test_an_update_finds_the_old_fact_and_a_new_subject_nothing(memory):
    assert related(memory, "I quit caffeine") == []
    fill(memory)

    assert related(memory, "I quit caffeine") == ["coffee"]
    assert related(memory, "As I said yesterday, we moved to Porto")[0] == "home"
    assert related(memory, "Octopuses have three hearts") == []
    assert related(memory.for_tenant("other"), "I quit caffeine") == []


@on_each_ranking_path
def test_a_superseded_record_gives_way_to_its_successor(text_only):
    fill(text_only)
    text_only.add("Settled in Porto", id="new", replaces=["home"])

    assert related(text_only, "I live in Leeds") == ["new"]
    assert related(text_only, "I live in Leeds", where={"id": {"$ne": "new"}}) == []


@on_one_store
def test_other_kinds_of_memory_are_not_offered(memory):
    memory.add_many({"text": FACTS["coffee"], "actor": name, "id": name} for name in ("Ana", "Bo"))
    memory.principles.set("agent", "coffee", fact_type="bound", l2="Drink coffee every morning")

    assert sorted(related(memory, FACTS["coffee"])) == ["Ana", "Bo"]
    assert len(related(memory, FACTS["coffee"], k=1)) == 1
    assert related(memory, FACTS["coffee"], where={"actor": "Bo"}) == ["Bo"]


@on_one_store
def test_bad_input_is_explained(text_only):
    with pytest.raises(InputError, match="text has 20,001 characters"):
        text_only.related("x" * 20_001)
    with pytest.raises(InputError, match="k must be at most 100"):
        text_only.related("x", k=101)
