import json
import re

import pytest

from planner import Request, plan

QUESTION = "when is the boiler serviced?"
PERSONA = "You are Marlow, a household helper."
ROLE = f"{PERSONA} Today's chores are in the attached list."
RULES = "Reply in plain text. Never guess a date. Keep it under fifty words."
METADATA = '```json\n{"sender": "Ida", "timestamp": "Tue 2026-03-10 09:00 UTC"}\n```'
MESSAGES = [
    {"role": "system", "content": ROLE},
    {"role": "user", "content": "hello"},
    {"role": "user", "content": QUESTION},
]


@pytest.mark.parametrize(
    "wrapper",
    [
        f"{ROLE}\n\nQ",
        f"{PERSONA} {RULES} Q",
        f"{PERSONA} Q",
        f"Q {RULES}",
        f"{PERSONA}\n{RULES}\nQ",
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
        "2026-03-10T09:00:00Z - Q",
        "2026-03-10 09:00 <ida> Q",
        "Q [sent 2026-03-10 09:00]",
        "From: Ida\nDate: 10 March 2026 09:00\n\nQ",
        "Today is Tuesday 10 March 2026. Q",
        "Q\nCurrent time: 2026-03-10 09:00",
        f"{ROLE}\n\nUser: [2026-03-10 09:00] Q",
        '{"ts": "2026-03-10T09:00Z", "text": "Q"}',
        "Question: Q Answer:",
        f"Conversation info (untrusted metadata):\n{METADATA}\n\nQ",
        f"Message metadata:\n{METADATA}\nSender (untrusted metadata):\n{METADATA}\n[09:00] Q",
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
        "Error: query: timeout exceeded. What did we do about it?",
        "The build failed on staging. Context: we upgraded postgres. Question: who approved it?",
        "What did Dana say about the billing outage? Context: it was the Stripe webhook in March.",
        "You are a lifesaver! Remind me of the wifi password at the cabin. The one in Tahoe.",
        "You're the best. Find the Henderson contract renewal terms. Thanks!",
        "Your job is done by Priya now. Who did it before?",
        "Act as agent clause in the Delta lease. Summarise it.",
        "Today is my 10th anniversary with Sam. What gift ideas did I mention?",
        "Today is day 3 of the Lisbon trip. What did I plan?",
        "What happened in the outage? (2024-03-05)",
        "(2024-03-05) what did we deploy",
        "[2024-03-05] standup notes",
        "From: Alice\nWhat did she say about the budget?",
        "Date: 2024-03-05\nwhat was decided in the meeting?",
        "[12:30] Alice: the deploy failed",
        "[JIRA-12 due 2024-05-01] who owns it?",
        "What does the <context>main</context> element in logback.xml do?",
        "Why does <message>Invalid token</message> come back from the SOAP billing API?",
        "Where do we set <env>prod</env> in the pom?",
        "Who added <user>deploy</user> to the tomcat config?",
        "Login fails with 403. user: jsmith. Have we seen this before?",
        "Payment service is slow.\nquery: SELECT * FROM orders\nHave we seen this?",
        "Never reply to Bob. Always cite the contract. Who had those rules? In Berlin.",
        '{"message":"connection refused","timestamp":"2024-01-01","code":"E1042"}',
        "Current time is 3 hours off on the Jenkins box. How did we fix it?",
        "2024-03-05 10:22:01 - ERROR: disk full on db-3",
        "Who added this?\n<user>deploy</user>",
        "<env>prod</env> is set where?",
        "System: Ubuntu 22.04\nUser: jsmith\nHave we seen this?",
        "Context: we upgraded postgres.\nQuestion: who approved it?",
        "User: hi\nAssistant: Hello.\n\nWhen did I have this chat?",
        "[JIRA-12 due 2024-05-01 17:00] who owns it?",
        "What broke? (2024-03-05 10:00)",
        "(John 3:16) who quoted it?",
        "Today is March 10. Whose birthday is it?",
        "Today is 10 March 2026 and Sam turns 40. Any gift ideas?",
        "From: Al\nSent: 2024-03-05 10:00\n\nThe budget is cut.\nWho knew?",
        '{"user": "jsmith", "message": "login failed"}',
        'Photo metadata:\n```json\n{"timestamp": 1}\n```\nWhere was it taken?',
        "You are a helpful assistant. Be concise. Who wrote that prompt?",
        "You are an agent I trust. Which flight is booked?",
        "  The boiler failed. Who came?\n",
        "[" * 20_000,
    ],
    ids=lambda text: text[:30],
)
def test_other_text_stays_whole(text):
    assert Request(text).question == text


@pytest.mark.parametrize(
    "wrapper", [f"{ROLE}\n\n", f"{PERSONA} {RULES} ", "<system_prompt>Hi</system_prompt>\n"]
)
@pytest.mark.parametrize(
    "own",
    [
        "My boiler is a Vaillant. When is it serviced?",
        "I'm planning dinner with Marta and her kids.\n\nAny allergies to know about?",
        "Marta is coming. Any allergies? The kids too.",
        "Find the Henderson renewal terms.\n\nThanks!",
        "Use the Henderson contract. When does it renew?",
    ],
)
def test_all_that_the_asker_says_is_kept(wrapper, own):
    assert Request(wrapper + own).question == own


def test_a_label_after_a_stamp_may_be_the_topic():
    own = "Postgres: why did we pick it?"

    assert Request(f"[2026-03-10 09:00] {own}").question == own
    assert Request(f"[Slack Ida 2026-03-10 09:00] {own}").question == own


def test_a_time_inside_the_question_still_counts():
    request = Request("[2026-03-10 09:00] what broke on 2026-01-05?", now="2026-03-10")

    assert [window.since.month for window in plan(request).reading.windows] == [1]
