from datetime import UTC, datetime, timedelta

import pytest

from retrieval import Memory
from tests.models import MODEL

NOW = datetime(2026, 6, 10, 12, tzinfo=UTC)
ALARM = "The freezer alarm sounded"
QUESTION = "why did the freezer alarm sound?"
CAUSES = {
    "seal": "The door seal of the freezer is torn, so warm air keeps getting in overnight",
    "probe": "An engineer found that the probe behind the alarm sits too near the fan motor",
}


@pytest.fixture
def memory():
    with Memory(":memory:", embedder=None, clock=lambda: NOW) as memory:
        add_the_rest(memory)
        yield memory


def add_the_rest(memory):
    texts = CAUSES | {"aside": "Petra is learning to juggle", "other": "The van needs new tyres"}
    memory.add_many({"id": id, "text": text, "time": "2026-01-05"} for id, text in texts.items())


def log(memory, texts):
    memory.add_many(
        {"text": text, "time": NOW - timedelta(minutes=n)} for n, text in enumerate(texts, 1)
    )


def ids(response):
    return {hit.id for hit in response.hits}


@pytest.mark.parametrize("copies", [12, 300, 2500])
def test_copies_leave_room_however_many_they_are(memory, copies):
    log(memory, [ALARM] * copies)

    response = memory.search(QUESTION)

    assert response.hits[0].text == ALARM
    assert ids(response) >= CAUSES.keys()


@pytest.mark.parametrize(
    "template",
    ["The freezer alarm sounded for {n} s", "the freezer alarm sounded (event e{n}f), {day}"],
)
def test_so_do_lines_that_differ_in_numbers_codes_or_dates(memory, template):
    days = ["Monday", "Friday", "Sunday"]
    log(memory, [template.format(n=n, day=days[n % 3]) for n in range(200)])

    assert ids(memory.search(QUESTION)) >= CAUSES.keys()


def test_and_several_messages_that_each_repeat(memory):
    log(memory, [f"{ALARM} {how}" for how in ("loudly", "briefly", "twice", "early")] * 40)

    response = memory.search(QUESTION)

    assert ids(response) >= CAUSES.keys()
    assert len({hit.text for hit in response.hits}) == 6


def test_repeats_give_way_to_what_is_near_in_meaning_but_not_to_the_unrelated():
    with Memory(":memory:", embedder=MODEL, clock=lambda: NOW) as memory:
        add_the_rest(memory)
        memory.add("Our fridge beeps whenever it gets too warm inside", id="reworded")
        log(memory, [ALARM] * 80)

        found = ids(memory.search(QUESTION))

    assert found >= {"reworded", *CAUSES}
    assert found.isdisjoint({"aside", "other"})


def test_variants_keep_half_of_the_hits_and_copies_none(memory):
    memory.add_many({"text": f"Freezer stock: {food}"} for food in "abcdefghjkl")
    log(memory, [f"The freezer alarm sounded at {n}" for n in range(9)] * 2)

    texts = [hit.text for hit in memory.search(QUESTION).hits if ALARM in hit.text]

    assert len(texts) == len(set(texts)) == 6


def test_copies_are_evidence_when_their_times_are_asked_for(memory):
    memory.add_many({"text": f"Freezer stock: {food}"} for food in "abcdefghjkl")
    log(memory, [ALARM] * 4)

    hits = memory.search("when did the freezer alarm sound?").hits

    assert [hit.text for hit in hits].count(ALARM) == 4


def test_a_log_does_not_hide_the_rest_of_a_day(memory):
    memory.add("Signed the lease", id="lease", time=NOW - timedelta(hours=9))
    log(memory, ["Heartbeat received"] * 200)

    assert "lease" in ids(memory.search("what happened today?"))


def test_a_count_includes_every_copy_and_shows_each_different_match(memory):
    memory.add(f"{ALARM} during the power cut, and woke the whole street", id="cut")
    log(memory, [ALARM] * 40)

    response = memory.search("how many times did the freezer alarm sound?")

    assert "at least 41 records match" in response.notes[0]
    assert "cut" in ids(response)
    assert ids(response).isdisjoint(CAUSES)


def test_without_diversity_repeats_keep_their_places(memory):
    log(memory, [ALARM] * 40)

    assert {hit.text for hit in memory.search(QUESTION, diversity=0).hits} == {ALARM}
