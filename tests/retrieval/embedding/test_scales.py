"""Coverage means the same under a model whose cosines are all high."""

import pytest

from retrieval import Embedder, Memory
from retrieval.embedding.models import DEFAULT_MODEL, Model
from retrieval.embedding.unrelated import DEFAULT_UNRELATED
from tests.models import embed
from tests.retrieval.embedding.support import E5

NOTES = [
    "The meter cupboard opens with the triangular key.",
    "Booked the ferry to Arran for the 9th.",
    "Pia wants a telescope for her birthday.",
    "The sourdough needs twelve hours in the fridge.",
    "Cancelled the gym. Never went.",
    "Our landlord is called Mr Achebe.",
    "Lent the ladder to number 14.",
    "The tyres were changed in October.",
]
UNRELATED = ["How do glaciers move?", "Who composed Carmen?", "nginx reverse proxy"]


@pytest.mark.parametrize("size", [1, 3, 8])
def test_a_small_store_tells_an_answer_from_an_unrelated_record(size):
    with Memory(":memory:", embedder=E5) as memory:
        memory.add_many({"text": text} for text in NOTES[:size])

        assert memory.search("How does the meter cupboard open?").coverage == "direct"
        assert {memory.search(question).coverage for question in UNRELATED} == {"none"}
        assert memory.related("Glaciers slide on meltwater.") == []
        assert memory.related("The meter cupboard has a new lock.")[0].text == NOTES[0]


def test_the_default_models_stated_level_is_what_measuring_gives():
    measured = Model.of(DEFAULT_MODEL).measure()

    assert measured.foreign == pytest.approx(DEFAULT_UNRELATED.foreign, abs=0.01)


def test_a_users_function_is_not_called_to_measure_it():
    asked = []

    def queries(texts):
        asked.extend(texts)
        return embed(texts)

    with Memory(":memory:", embedder=Embedder("mine", embed, queries)) as memory:
        memory.add(NOTES[0])
        memory.search("meter cupboard")

    assert asked == ["meter cupboard"]


def test_a_state_that_says_more_is_not_a_rewording_because_all_cosines_are_high():
    with Memory(":memory:", embedder=E5) as memory:
        memory.options.create("x", b"x", start_state="the dog is wet", final_state="it is dawn")

        assert memory.options.plan("the soup is simmering", "the soup simmers").reached
        assert not memory.options.plan("the table is set", "the table is set on fire").reached
