"""Changes in words that no rule reads. The cases are model-written, and the people are invented."""

import pytest

from retrieval import Memory, Settings
from tests.executors.stages.test_updates import NOW, conflicts, ids, tell
from tests.models import MODEL

LAUNCH = ("when is the launch?", "The launch is on May 3.")
FLIGHT = ("when is my flight?", "My flight is at 6pm.")
WEIGHT = ("how much do I weigh?", "I weigh 90 kg.")
SLIPPED = "Launch slipped to June 10."
NEW_VALUES = [
    (*LAUNCH, SLIPPED),
    (*LAUNCH, "Launch slipped to June 10, can you redo the schedule?"),
    ("when is standup?", "My standup is at 9:30.", "Standup got pushed to 10:15."),
    (
        "what's my phone number?",
        "My phone number is 555-0142.",
        "New number: 555-0199, the old one is dead.",
    ),
    ("what is my email?", "My email is a@x.com.", "Please use b@y.org from now on for email."),
]
DOUBTS = [
    (*FLIGHT, "The airline cancelled my flight."),
    (*FLIGHT, "They scrubbed my 6pm flight."),
    (*WEIGHT, "Down to 82 kg!"),
    (*WEIGHT, "Doctor wants a word, scales read 97 kg."),
    (*LAUNCH, "Client granted an extension until June 10."),
    (
        "who is my dentist?",
        "My dentist is Dr. Okafor.",
        "Dr. Okafor retired so I'm seeing Dr. Lind.",
    ),
    ("do I have a cat?", "I have a cat named Miso.", "Miso passed away last night."),
]
HARMLESS = [
    (*LAUNCH, "Has the launch slipped to June 10?"),
    (*LAUNCH, "If the launch slips to June 10, we lose the hall."),
    (*LAUNCH, "Reminder: the launch is on the 3rd of May."),
    (*LAUNCH, "Write a poem about the launch."),
    (*FLIGHT, "The airline cancelled my sister's flight."),
    (*FLIGHT, "Dinner at 8pm."),
    (*WEIGHT, "Hauled 20 kg of compost."),
    (*WEIGHT, "My brother is down to 82 kg."),
]


@pytest.fixture
def memory():
    with Memory(":memory:", embedder=MODEL, clock=lambda: NOW) as memory:
        memory.add("Noted.", actor="assistant", time="2026-01-01")
        yield memory


@pytest.mark.parametrize(("question", "old", "new"), NEW_VALUES)
def test_another_value_for_the_subject_goes_first(memory, question, old, new):
    tell(memory, old, new)
    response = memory.search(question, k=2)
    assert (ids(response), response.coverage) == (["b", "a"], "partial")
    assert "a (2026-01-01) and b (2026-02-01)" in conflicts(response)[0]
    assert response.hits[0].score >= response.hits[1].score


@pytest.mark.parametrize(("question", "old", "new"), DOUBTS)
def test_a_later_word_on_the_same_thing_is_shown_with_it(memory, question, old, new):
    tell(memory, old, new)
    response = memory.search(question, k=2)
    assert (set(ids(response)), response.coverage) == ({"a", "b"}, "partial")
    assert conflicts(response)


@pytest.mark.parametrize(("question", "old", "other"), HARMLESS)
def test_what_states_nothing_new_of_it_raises_no_doubt(memory, question, old, other):
    tell(memory, old, other)
    assert not conflicts(memory.search(question))


@pytest.mark.parametrize("speaker", ["assistant", "Ines"])
def test_only_the_same_speaker_raises_a_doubt(memory, speaker):
    tell(memory, WEIGHT[1], "Down to 82 kg!", actors=["user", speaker])
    assert memory.search(WEIGHT[0]).coverage == "direct"


def test_saying_it_again_settles_the_doubt(memory):
    tell(memory, FLIGHT[1], "The airline scrubbed my flight.", FLIGHT[1])
    assert memory.search(FLIGHT[0]).coverage == "direct"


def test_a_context_shows_both_and_says_that_they_may_conflict(memory):
    tell(memory, LAUNCH[1], SLIPPED)
    text = memory.context(LAUNCH[0]).text
    assert text.index(SLIPPED) < text.index(LAUNCH[1]) < text.index("may conflict")


def test_one_sitting_is_one_account(memory):
    memory.add(FLIGHT[1], actor="user", time="2026-01-01T09:00")
    memory.add("I dread my flight.", actor="user", time="2026-01-01T09:05")
    assert memory.search(FLIGHT[0]).coverage == "direct"


def test_the_past_is_not_in_doubt(memory):
    tell(memory, LAUNCH[1], SLIPPED)
    assert not conflicts(memory.search("when was the launch?"))
    assert not conflicts(memory.search(LAUNCH[0], as_of="2026-01-15"))


def test_a_reranker_and_other_wordings_keep_the_doubt():
    def reranker(question, texts):
        return [0.99 if "May" in text else 0.5 for text in texts]

    with Memory(":memory:", embedder=MODEL, reranker=reranker) as memory:
        tell(memory, LAUNCH[1], SLIPPED)
        response = memory.search(LAUNCH[0], queries=["launch date"])
        assert (ids(response), response.coverage) == (["b", "a"], "partial")


def test_the_recency_switch_turns_it_off():
    with Memory(":memory:", embedder=None, settings=Settings(off={"recency"})) as memory:
        tell(memory, LAUNCH[1], SLIPPED)
        assert not conflicts(memory.search(LAUNCH[0]))


@pytest.mark.parametrize(
    ("question", "old", "remark"),
    [
        ("who can take the API?", "I can take the API.", "The API tests pass now."),
        ("who services the boiler?", "Edda services the boiler.", "The boiler works now."),
    ],
)
def test_a_remark_on_a_thing_does_not_replace_who_deals_with_it(memory, question, old, remark):
    tell(memory, old, remark)
    assert ids(memory.search(question))[0] == "a"
