import pytest

from planner import Catalog, Request, plan
from planner.question.voice import Voice

CHAT = Catalog(actors=["user", "assistant"])


def reading(question, catalog=CHAT, **options):
    return plan(Request(question, **options), catalog).reading


@pytest.mark.parametrize(
    ("question", "voice"),
    [
        ("Where do I keep the spare key?", Voice.ASKER),
        ("Can you suggest a film for me?", Voice.ASKER),
        ("Do you remember my shoe size?", Voice.ASKER),
        ("Did you know my sister's name?", Voice.ASKER),
        ("What did I tell you about the lease?", Voice.ASKER),
        ("What was the thing I told you happened?", Voice.ASKER),
        ("Which tent did you pick for my trip?", Voice.ASSISTANT),
        ("the stretch you once showed me", Voice.ASSISTANT),
        ("What was your second idea?", Voice.ASSISTANT),
        ("Send me the poem you wrote", Voice.ASSISTANT),
        ("Which grape came up in our last chat?", Voice.BOTH),
        ("the library we talked about", Voice.BOTH),
        ("Do you need a visa for Peru?", None),
        ("Where is the youth hostel?", None),
    ],
)
def test_whose_words_a_question_asks_for(question, voice):
    assert reading(question).voice is voice


def test_the_likely_speakers_get_passes_of_their_own():
    def scopes(question, catalog=CHAT, **options):
        passes = plan(Request(question, **options), catalog).passes
        return {each.filter.to_dict()["actor"]["$in"][0] for each in passes if each.filter}

    people = Catalog(actors=["Ana", "Bo"])
    assert scopes("shoe size") == {"user"}
    assert scopes("What did you suggest?") == {"assistant"}
    assert scopes("What is my shoe size?", people, asker="Bo") == {"Bo"}
    assert scopes("What is my shoe size?", people) == set()
    assert scopes("Where is the stapler?", people, asker="Bo") == set()
