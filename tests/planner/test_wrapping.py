import json
import re

import pytest

from planner import Request, plan

QUESTION = "when is the boiler serviced?"
ROLE = "You are Marlow, a household helper. Today's chores are in the attached list."
RULES = "Reply in plain text. Never guess a date. Keep it under fifty words."
MESSAGES = [
    {"role": "system", "content": ROLE},
    {"role": "user", "content": "hello"},
    {"role": "user", "content": QUESTION},
]


@pytest.mark.parametrize(
    "wrapper",
    [
        f"{ROLE}\n\nQ",
        f"{ROLE} {RULES} Q",
        f"{ROLE} Q",
        f"Q {RULES}",
        f"{ROLE}\n{RULES}\nQ",
        f"{RULES}\n\nQ",
        f"Q\n\n{RULES}",
        f"{ROLE}\n\n## Tools\n- calendar\n- shopping list\n\nQ",
        f"System: {RULES}\nHuman: Q\nAssistant:",
        "User: is it cold?\nAssistant: A little.\nUser: Q",
        f"{RULES} Question: Q",
        "### Context:\nThe house has a boiler.\n\n### Question:\nQ\n\n### Answer:",
        f"<|im_start|>system\n{RULES}<|im_end|>\n<|im_start|>user\nQ<|im_end|>",
        f"[INST] <<SYS>>{RULES}<</SYS>> Q [/INST]",
        "<system-reminder>It is Monday.</system-reminder>\nQ",
        '<message from="ida" at="2026-03-10T09:00Z">Q</message>',
        "<context><message>Hi</message></context><user_query>Q</user_query>",
        "[2026-03-10 09:00] Q",
        "[Signal Ida +3m Tue 2026-03-10 09:00 CET] Ida: Q",
        "(9:05 AM) Q",
        "2026-03-10T09:00:00Z - ida: Q",
        "2026-03-10 09:00 <ida> Q",
        "Q [sent 2026-03-10 09:00]",
        "From: Ida\nDate: 10 March 2026\n\nQ",
        "Today is Tuesday 10 March 2026. Q",
        "Q\nCurrent time: 2026-03-10 09:00",
        f"{ROLE}\n\nUser: [2026-03-10 09:00] Q",
        '{"ts": "2026-03-10T09:00Z", "text": "Q"}',
        json.dumps({"messages": MESSAGES}),
    ],
)
def test_a_wrapped_question_is_planned_as_the_bare_one(wrapper):
    wrapped = re.sub(r"\bQ\b", QUESTION, wrapper)

    assert Request(wrapped).question == QUESTION
    assert plan(Request(wrapped)) == plan(Request(QUESTION))


@pytest.mark.parametrize(
    "text",
    [
        "what happened on 2026-03-10 at 09:00?",
        "2026-03-10 09:00 outage",
        "what broke (around 09:00 on Monday)?",
        "[urgent] boiler",
        "The boiler failed in May. It was serviced since. Who came?",
        "Boiler error F22\n\nPressure is low and the display flashes.",
        "login failed\nuser: ida\nhost: attic",
        '{"error": "E42", "message": "no pressure"}',
        "why does <context> throw?",
        "You are a star",
        "Always bleed the radiators. Never block the vent. Who said that?",
        "User:",
        "<system>only this</system>",
        "[" * 20_000,
    ],
    ids=lambda text: text[:30],
)
def test_other_text_stays_whole(text):
    assert Request(text).question == text


def test_what_the_asker_says_before_the_question_is_kept():
    own = "My boiler is a Vaillant. When is it serviced?"

    assert Request(f"{ROLE} {RULES} {own}").question == own


def test_a_time_inside_the_question_still_counts():
    request = Request("[2026-03-10 09:00] what broke on 2026-01-05?", now="2026-03-10")

    assert [window.since.month for window in plan(request).reading.windows] == [1]
