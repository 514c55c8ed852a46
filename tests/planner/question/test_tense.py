import pytest

from planner import Request, plan
from planner.question.tense import TimeAsked


def reading(question):
    return plan(Request(question)).reading


@pytest.mark.parametrize(
    ("question", "when"),
    [
        ("Where do I park?", TimeAsked.NOW),
        ("wifi password", TimeAsked.NOW),
        ("What do I drink before bed?", TimeAsked.NOW),
        ("How old is the boiler?", TimeAsked.NOW),
        ("Which key is used to open the shed?", TimeAsked.NOW),
        ("Where did I use to park?", TimeAsked.EARLIER),
        ("What is Ines's old number?", TimeAsked.EARLIER),
        ("rent before the rise", TimeAsked.EARLIER),
        ("What was the initial quote?", TimeAsked.AT_FIRST),
        ("Where did I park?", None),
        ("Which key was used to open the shed?", None),
    ],
)
def test_the_time_asked_about(question, when):
    tense = reading(question).tense
    assert (tense and tense.when) == when


@pytest.mark.parametrize(
    "question",
    ["Who is my current dentist?", "Who was my former dentist?", "Who used to be my dentist?"],
)
def test_the_words_of_tense_are_not_searched_for(question):
    assert reading(question).terms == ("dentist",)
