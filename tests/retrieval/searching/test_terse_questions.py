"""Look-ups, orders and exclusions in a few words, with the real model."""

import pytest

FOUND = ("direct", "partial")
HASH = "d4e5f6a7b8c90112233445566778899aabbccdde"
WORKSHOP = [
    {"id": "job_0031", "text": "Trued both wheels", "actor": "Runa Berg", "kind": "repair"},
    {"id": HASH, "text": "Bled the rear brake (#58)", "actor": "Edo", "kind": "repair"},
    {"id": "room", "text": "Room 61 has the spare stand", "actor": "Runa Berg"},
    {"id": "quote", "text": "The frame quote is £1,450", "actor": "Edo"},
    {"id": "other quote", "text": "The fork quote is £450", "actor": "Edo"},
    {"id": "old app", "text": "v1.8.0 lets riders book online", "actor": "Runa Berg"},
    {"id": "new app", "text": "1.9.0 sends reminders", "actor": "Edo"},
    {"id": "pads", "text": "Fitted new brake pads 🔧", "actor": "Runa Berg", "kind": "repair"},
    {"id": "chain", "text": "Replaced a chain", "actor": "Edo", "kind": "repair"},
    {"id": "script", "text": "sendPickupReminder is in shop/jobs/notify.py", "actor": "Edo"},
    {"id": "kettle", "text": "The kettle is beyond repair", "actor": "Edo"},
]


@pytest.mark.parametrize(
    ("question", "best"),
    [
        ("job_0031", "job_0031"),
        ("what was done in `job_0031`?", "job_0031"),
        ("JOB_0031", "job_0031"),
        ("what did issue 58 involve?", HASH),
        ("who made the last repair?", "chain"),
        ("last 3 repairs", "chain"),
        ("what did Runa repair first?", "job_0031"),
        ("newest version", "new app"),
        ("what happened lately?", "kettle"),
        ("record chain", "chain"),
        (HASH[:9], HASH),
        ("issue 58", HASH),
        ("PR-58", HASH),
        ("pull request #58", HASH),
        ("1450", "quote"),
        ("which quote was 1.45k?", "quote"),
        ("1.8.0", "old app"),
        ("v1.9.0", "new app"),
        ("notify.py", "script"),
        ("send_pickup_reminder", "script"),
        ("🔧", "pads"),
        ("where is the spare stand? 🙏", "room"),
        ("last repair", "chain"),
        ("what was our first repair?", "job_0031"),
        ("Runa's last repair", "pads"),
        ("latest release", "new app"),
        ("last message from Runa", "pads"),
        ("last repair not by Edo", "pads"),
        ("oldest note", "job_0031"),
        ("what's new?", "kettle"),
        ("fill me in", "kettle"),
        ("what did I miss", "kettle"),
        ("catch us up on the quotes", "other quote"),
    ],
)
def test_a_terse_question_finds_its_record(remembering, question, best):
    response = remembering(*WORKSHOP).search(question)

    assert (response.hits[0].id, response.coverage in FOUND) == (best, True)


@pytest.mark.parametrize(
    "question", ["job_0032", HASH[1:10], "issue 61", "PR 59", "v1.8.1", "🎉", "latest invoice"]
)
def test_a_near_miss_is_not_found(remembering, question):
    assert remembering(*WORKSHOP).search(question).coverage not in FOUND


def test_an_id_obeys_the_filter(remembering):
    response = remembering(*WORKSHOP).search("job_0031", where={"actor": "Edo"})

    assert "job_0031" not in [hit.id for hit in response.hits]


def test_a_kind_and_an_author_list_their_records(remembering):
    response = remembering(*WORKSHOP).search("repairs by Runa")

    assert {hit.id for hit in response.hits[:2]} == {"job_0031", "pads"}
    assert response.coverage == "direct"


def test_a_kind_is_counted(remembering):
    response = remembering(*WORKSHOP[:-1]).search("how many repairs did Edo do?")

    assert "2 of the hits count as matches" in response.notes


@pytest.mark.parametrize(
    ("question", "actors"),
    [
        ("brake work not from Edo", {"Runa Berg"}),
        ("brake work by anyone but Runa", {"Edo"}),
        ("Is there anything on brakes not from Runa Berg?", {"Edo"}),
        ("brakes, not from Edo or Runa", set()),
        ("brake notes that are not by Edo", {"Runa Berg"}),
        ("brakes from anyone other than Edo", {"Runa Berg"}),
        ("why was the quote not sent by Edo?", {"Edo", "Runa Berg"}),
        ("brakes not approved by Edo", {"Edo", "Runa Berg"}),
    ],
)
def test_an_author_can_be_ruled_out(remembering, question, actors):
    response = remembering(*WORKSHOP).search(question)

    assert {hit.actor for hit in response.hits} == actors
    assert any("rules out records from" in note for note in response.notes) == (len(actors) < 2)


def test_other_wordings_rule_nobody_out(remembering):
    memory = remembering(*WORKSHOP)
    questions = [
        "So why was the quote not sent by Edo?",
        "How come the quote wasn't sent by Edo?",
        "How come we got a quote not from Edo?",
        "Runa eats steak but not Edo, why?",
        "What's the reason everyone except Edo approved the quote?",
        "Everyone except Edo is coming on Friday. What is his reason?",
        "a quote not from Edo, and the reason",
        "Which quote was not sent by Edo?",
        "Was the quote not from Edo?",
        "The quote was not from Edo, so who sent it?",
        "I got a parcel, not from Edo. Who sent it?",
        "quotes not from Edo's supplier",
        "the quote approved by Runa, not by Edo",
        "who has a quote approved by anyone but Edo?",
        "we heard from everyone except Edo",
    ]

    assert [each for each in questions if memory.plan(each).reading.excluded] == []


def test_a_note_says_what_was_taken_out_of_a_wrapper(remembering):
    memory = remembering(*WORKSHOP)
    note = "a wrapper was set aside, and the search was for 'frame quote'"

    for _ in range(2):  # the second time from the cache
        assert note not in memory.search("frame quote").notes
        assert note in memory.search("<user_query>frame quote</user_query>").notes


def test_an_amount_in_another_currency_is_not_direct(remembering):
    memory = remembering(*WORKSHOP)

    for amount in ("£1,450", "£1450", "1,450"):
        assert memory.search(f"frame quote {amount}").coverage == "direct"
    for question in ("$1,450", "frame quote $1.45k", "frame quote 1450 €"):
        response = memory.search(question)
        assert (response.hits[0].id, response.coverage) == ("quote", "partial")


@pytest.mark.parametrize(
    ("question", "best"),
    [
        ("latest tyre pressure reading", "Tyre pressure was down to 58"),
        ("first tyre pressure reading", "Tyre pressure reading: 80"),
        ("first aid kit", "The first aid kit is in the van"),
        ("what was my first bike?", "My first bike was a Raleigh"),
        ("last name", "My last name is Quill"),
    ],
)
def test_an_order_is_among_the_records_that_fit(remembering, question, best):
    memory = remembering(
        "My bike is muddy",
        "The aid kit for punctures is lost",
        "Tyre pressure reading: 80",
        "The first aid kit is in the van",
        "My last name is Quill",
        "Tyre pressure was down to 58",
        "Water pressure reading: 2",
        "Tyre pressure matters more on gravel",
        "The shop needs a name",
        "My first bike was a Raleigh",
    )

    assert memory.search(question).hits[0].text == best


def test_the_latest_is_found_among_more_matches_than_a_pass_returns(remembering):
    newest = "After a long wait for the courier and some trouble with the gate, a delivery came"
    memory = remembering(*["Delivery came"] * 70, newest, "Swept up")

    assert memory.search("latest delivery").hits[0].text == newest


CHAT = [
    {"text": text, "actor": actor, "thread": "chat"}
    for actor, text in [
        ("assistant", "Hello, how can I help?"),
        ("user", "I keep bees"),
        ("user", "Sold the old extractor"),
        ("assistant", "Well done"),
        ("user", "I broke my wrist"),
        ("user", "Hired a neighbour for the harvest"),
        ("assistant", "Rest is the first thing"),
    ]
]


@pytest.mark.parametrize(
    ("question", "first_two"),
    [
        ("the first thing I said to you", [1, 2]),
        ("what did I ask you last?", [5, 4]),
        ("my very first message", [1, 2]),
        ("what was the last thing you said?", [6, 3]),
        ("what did I do right before I broke my wrist?", [2, 4]),
        ("what happened just before I broke my wrist", [3, 4]),
        ("shortly after I broke my wrist", [5, 4]),
        ("After I broke my wrist, what happened?", [4, 5]),
    ],
)
def test_time_alone_can_pick_the_answer(remembering, question, first_two):
    response = remembering(*CHAT).search(question)

    assert [hit.text for hit in response.hits[:2]] == [CHAT[at]["text"] for at in first_two]
    assert response.coverage in FOUND


def test_the_record_beside_an_event_need_share_nothing_with_it(remembering):
    wrists = [f"Wrist exercise {number}" for number in range(40)]
    memory = remembering(*wrists, "Bought stamps", "I broke my wrist")

    assert memory.search("just before I broke my wrist").hits[0].text == "Bought stamps"


def test_an_event_with_nothing_beside_it_is_no_direct_answer(remembering):
    memory = remembering("Bought stamps", "I broke my wrist")

    assert memory.search("what happened just after I broke my wrist?").coverage != "direct"
    assert memory.search("what happened just after I got married?").coverage == "none"
