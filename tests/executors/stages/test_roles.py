import pytest

from retrieval import Memory, Settings
from tests.models import MODEL

CHORES = ["The hedge needs trimming.", "I returned the library books.", "We ran out of lentils."]


@pytest.fixture
def memory():
    with Memory(":memory:", embedder=MODEL, clock=lambda: "2026-06-01") as memory:
        memory.add_many({"text": text, "actor": "user", "time": "2026-01-01"} for text in CHORES)
        yield memory


@pytest.mark.parametrize(
    ("question", "mine", "theirs"),
    [
        ("What is my shoe size?", "I take a 42 in shoes.", "My niece's shoe size is 35."),
        (
            "What's my phone number?",
            "Phone me on 555 0134.",
            "Edda's new phone number is 555 0199.",
        ),
        ("Where do I live?", "I live by the canal.", "My father lives in Gdansk."),
        ("Where do I work?", "I work at the port.", "Edda works at the hospital."),
        ("Am I allergic to anything?", "I'm allergic to wasps.", "Joost is allergic to cats."),
        ("What do I study?", "Started to study law.", "She studies geology."),
    ],
)
def test_another_persons_fact_is_not_the_askers(memory, question, mine, theirs):
    memory.add(theirs, actor="user", time="2026-05-01")
    assert memory.search(question).coverage != "direct"

    memory.add(mine, actor="user", time="2026-02-01")
    assert memory.search(question).hits[0].text == mine


@pytest.mark.parametrize(
    ("question", "text"),
    [
        ("What is my niece's shoe size?", "My niece's shoe size is 35."),
        ("Who repaired my bicycle?", "Joost repaired the bicycle."),
        ("Where is my bicycle?", "My father put my bicycle in the shed."),
        ("Where do I live?", "My wife and I live by the canal."),
        ("Where do I live?", "User lives by the canal."),
        ("Where did I move?", "Finally moved to Gdansk."),
        ("What is my budget?", "Next year's budget is 900."),
    ],
)
def test_other_people_in_a_record_do_not_disown_it(memory, question, text):
    memory.add(text, actor="user")
    with Memory(":memory:", embedder=MODEL, settings=Settings(off={"roles"})) as plain:
        plain.add_many({"text": each} for each in (*CHORES, text))
        unpenalised = plain.search(question).confidence

    response = memory.search(question)

    assert (response.hits[0].text, response.confidence) == (text, pytest.approx(unpenalised))


@pytest.mark.parametrize("assistant", ["assistant", "AI", "gpt-4o"])
def test_i_is_the_user_and_you_the_assistant(memory, assistant):
    memory.add("My favourite tree is the birch.", actor=assistant, id="theirs")
    assert memory.search("What is my favourite tree?").coverage != "direct"

    memory.add("No tree is dearer to me than the rowan.", actor="user", id="mine")
    assert memory.search("What is my favourite tree?").hits[0].id == "mine"
    assert memory.search("What is your favourite tree?").hits[0].id == "theirs"
    assert memory.search(f"What did the {assistant} say about a tree?").hits[0].id == "theirs"


def test_an_asker_gets_their_own_fact_and_not_a_colleagues(memory):
    memory.add("My desk is on the third floor.", actor="Edda", id="edda")
    memory.add("My desk is in the basement.", actor="Joost", id="joost")

    for asker in ("Edda", "Joost"):
        response = memory.search("Where is my desk?", asker=asker)
        assert (response.hits[0].actor, response.coverage) == (asker, "direct")
    assert memory.search("Where is my desk?", asker="Mirte").coverage != "direct"


def test_a_word_that_no_hit_has_rules_out_direct(memory):
    memory.add("I lent my ladder to the Okafor family next door for their roof.", actor="user")

    asked = "When did I lend my {} to the Okafor family next door for their roof?"
    assert memory.search(asked.format("ladder")).coverage == "direct"
    assert memory.search(asked.format("drill")).coverage != "direct"


def test_the_latest_is_the_users_latest_and_not_the_reply_to_it(memory):
    memory.add("I bought a kettle.", actor="user", time="2026-02-01")
    memory.add("I bought a tent.", actor="user", time="2026-03-01", id="tent")
    memory.add("Buying used gear can save money.", actor="assistant", time="2026-03-02")

    assert memory.search("What did I buy most recently?").hits[0].id == "tent"
