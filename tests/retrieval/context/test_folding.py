from datetime import UTC, datetime

import pytest

from retrieval import Memory
from tests.retrieval.context.test_context import parsed

WATERED = "Watered the greenhouse"


@pytest.fixture
def memory():
    now = datetime(2026, 8, 3, tzinfo=UTC)
    with Memory(":memory:", embedder=None, clock=lambda: now) as memory:
        yield memory


def water(memory, month, days, **fields):
    memory.add_many({"text": WATERED, "time": f"2026-{month}-{day:02}", **fields} for day in days)


def lines(memory, question="is the greenhouse watered?", **options):
    records = parsed(memory.context(question, **options)).iter("record")
    return [(each.get("count"), each.get("dates")) for each in records if each.text == WATERED]


@pytest.mark.parametrize("options", [{}, {"k": 1}, {"mode": "direct"}, {"diversity": 0}])
def test_copies_are_one_line_that_counts_them_all(memory, options):
    water(memory, "06", range(1, 31))
    water(memory, "07", range(1, 32))

    assert lines(memory, **options) == [("61", "2026-06-01 to 2026-07-31")]


def test_the_room_saved_goes_to_other_evidence(memory):
    water(memory, "07", range(1, 32))
    memory.add("The greenhouse draws on the rain barrel behind the shed")

    context = memory.context("is the greenhouse watered?", budget=220)

    assert "rain barrel" in context.text
    assert (len(context.hits), context.truncated) == (2, False)


def test_a_few_copies_show_each_date_or_each_time_within_a_day(memory):
    water(memory, "07", [9, 2])
    assert lines(memory) == [("2", "2026-07-02, 2026-07-09")]

    memory.add(WATERED, time="2026-07-09T18:30Z")
    assert lines(memory) == [("3", "2026-07-02T00:00Z, 2026-07-09T00:00Z, 2026-07-09T18:30Z")]


def test_the_count_keeps_to_the_callers_constraints(memory):
    water(memory, "07", range(1, 21), metadata={"zone": "north"})
    water(memory, "07", range(1, 6), metadata={"zone": "south"})

    assert lines(memory, where={"metadata.zone": "north"}, as_of="2026-07-12") == [
        ("12", "2026-07-01 to 2026-07-12")
    ]


def test_the_time_asked_about_has_its_own_count(memory):
    water(memory, "06", range(1, 15))
    water(memory, "07", range(1, 32))

    first, *_ = lines(memory, "how many times was the greenhouse watered in June?")

    assert first == ("14", "2026-06-01 to 2026-06-14")


@pytest.mark.parametrize("field", ["actor", "key", "title"])
def test_the_same_words_under_another_label_are_not_copies(memory, field):
    water(memory, "07", [1], **{field: "Edda"})
    water(memory, "07", [2], **{field: "Falk"})

    assert lines(memory) == [(None, None)] * 2


def test_records_that_differ_in_a_number_are_all_shown(memory):
    memory.add_many({"text": f"{WATERED} with {litres} litres"} for litres in (10, 25, 40))

    assert len(memory.context("is the greenhouse watered?").hits) == 3
