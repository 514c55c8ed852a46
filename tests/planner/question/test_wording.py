import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from planner.question.classify import _RULES
from planner.question.wording import trigger_words


@pytest.mark.parametrize(
    ("pattern", "triggers"),
    [
        ("how many times|count", {"times", "count"}),
        ("^(?:list|show) _", {"list", "show"}),
        ("differences? from", {"from"}),
        ("(?:give me|show) all", {"all"}),
        ("(?:re|un)packed it", {"it"}),
        ("(?:only|just)? so", {"so"}),
        ("_'s _|ever", {"", "ever"}),
    ],
)
def test_each_alternative_gives_a_word_that_it_requires(pattern, triggers):
    assert trigger_words(pattern) == triggers


@pytest.mark.parametrize("rule", _RULES, ids=lambda rule: rule.pattern.pattern[:40])
@settings(max_examples=20)
@given(data=st.data())
def test_no_rule_matches_without_a_trigger(rule, data):
    line = data.draw(
        st.from_regex(rule.pattern, fullmatch=True, alphabet="abcdefghijklmnopqrstuvwxyz' ")
    )

    assert rule.triggers.intersection(line.split(" "))
