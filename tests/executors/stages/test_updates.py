"""Facts that change with no key. The cases are model-written, and the people are invented."""

from datetime import UTC, datetime

import pytest

from retrieval import Cache, Memory, Settings
from tests.models import MODEL

NOW = datetime(2026, 9, 1, 12, tzinfo=UTC)
ASIDES = [
    "The hedge needs cutting back",
    "I burnt the risotto again",
    "Greta lent us a tent",
    "We moved the bookcase into the hall",
    "The ferry timetable is on the fridge",
]
HOME = ("Where do I live?", "I live in Leeds.")
JOB = ("Who do I work for?", "I work for Halden Marine.")
STANDUP = ("What time is the standup?", "The standup is at 9:30.")
PHONE = ("What's my phone number?", "My phone number is 07700 900123.")
BANK = ("Which bank do I use?", "I bank with Northway.")
CHANGES = [
    (*HOME, "We finally moved to Porto"),
    (*HOME, "Big news: last week my wife and I relocated to Graz!"),
    (*HOME, "I'm based in Cork these days."),
    (*HOME, "I don't live in Leeds anymore."),
    (*HOME, "I moved to Porto after ten years in Leeds. Any tips for the paperwork?"),
    ("where do i live", "i live in leeds", "we moved to porto in may"),
    ("What's my address?", "My address is 4 Mill Lane.", "We've moved to 19 Quay Street."),
    ("Do I still live in Leeds?", HOME[1], "We moved to Porto."),
    ("Where does my sister live?", "My sister lives in Hull.", "My sister has moved to Bergen."),
    ("Where does Odile live?", "Odile lives in Nantes", "I rang Odile. Odile just moved to Lille"),
    (*JOB, "Started a new job at Fenwick Labs."),
    (*JOB, "I left Halden in June and joined Fenwick."),
    (*JOB, "I got laid off yesterday."),
    ("What do I do for a living?", "I work as a nurse.", "I've retrained as a plumber."),
    ("Who is my manager?", "My manager is Tobias.", "I report to Carys now."),
    ("What is my diet?", "I'm vegetarian.", "I went vegan in January."),
    ("Am I vegetarian?", "I am a vegetarian.", "I started eating meat again."),
    ("What car do I drive?", "I drive a Fiat Panda.", "Traded the Panda for a Skoda."),
    (*STANDUP, "Standup moved to 10:15."),
    (*STANDUP, "We pushed the standup to 11."),
    (*STANDUP, "From now on the standup will be at 8:45."),
    (*PHONE, "Got a new number: 07700 900877."),
    (*PHONE, "I changed my number to 07700 900877."),
    (*BANK, "I closed my Northway account and opened one with Kestrel."),
    (*BANK, "I switched banks to Kestrel."),
    ("What do we use for alerts?", "We use Bellhop for alerts.", "Swapped Bellhop for Klaxon."),
    ("Who is my dentist?", "My dentist is Dr Amin.", "I have a new dentist, Dr Sorley."),
    ("How much is the rent?", "The rent is 900 a month.", "The rent went up to 975."),
    ("How do I take my coffee?", "I take my coffee black.", "I take my coffee with milk now."),
    ("When does my visa expire?", "My visa expires in May 2027.", "My new visa came."),
    ("What tracks our bugs?", "We chose Tally to track bugs.", "We ditched Tally for Nettle."),
    ("Who runs billing?", "Marta runs billing.", "Jonas took over billing from Marta."),
    ("Who is my landlord?", "Mr Odu is my landlord.", "Freya is my landlord now."),
    ("What phone do I have?", "I use an iPhone.", "I upgraded from the iPhone to a Pixel."),
    ("What is my inhaler?", "My inhaler is Ventra.", "The nurse switched me from Ventra to Salbo."),
    ("What's my name?", "Call me Bob.", "I go by Robert now."),
    (*STANDUP, "Greta moved the standup to 11."),
    ("Who am I dating?", "I'm dating Kit.", "Kit and I split up."),
    ("Do I play squash?", "I play squash on Fridays.", "I gave up squash."),
]
NEAR_MISSES = [
    (*HOME, "My brother moved to Porto."),
    (*HOME, "Ines has moved to Porto."),
    (*HOME, "I saw Ines today. She moved to Porto."),
    (*HOME, "I heard that Ines moved to Porto."),
    (*HOME, "I'm thinking of moving to Porto."),
    (*HOME, "We're moving to Porto next year."),
    (*HOME, "I wish we lived in Porto."),
    (*HOME, "If we moved to Porto, I would cycle more."),
    (*HOME, "Write a story: I am a pirate and I live in Tortuga."),
    (*HOME, "Have I moved to Porto?"),
    (*HOME, "We haven't moved to Porto."),
    (*HOME, "We flew from Leeds to Porto."),
    (*HOME, "We went from Leeds to Porto by train."),
    (*HOME, "I'm staying in Porto now."),
    (*HOME, "We moved to Porto for the weekend."),
    (*HOME, "I moved to a standing desk."),
    (*HOME, "We moved from Oracle to Postgres."),
    (*HOME, "I used to live in York."),
    (*HOME, "I moved to York in 2004."),
    (*HOME, "I still live in Leeds, near Roundhay Park."),
    (*JOB, "I joined the Aire Rowing Club."),
    (*JOB, "I left my coat at Halden Marine."),
    (*JOB, "I might quit Halden Marine."),
    (*STANDUP, "The retro moved to 11."),
    (*STANDUP, "Reminder: the standup is at 9:30am."),
    (*STANDUP, "Could we move the standup to 10?"),
    (*PHONE, "My mother's phone number is 07700 900555 now."),
    (*PHONE, "My passport number is now 5512."),
    ("Who runs billing?", "Marta runs billing.", "Jonas hates billing now."),
    (*PHONE, "Greta changed her phone number to 07700 900555."),
    ("What music do I like?", "I like jazz music.", "I like folk music."),
    ("What do I play?", "I play the viola.", "I also play the banjo now."),
]
# These change nothing either, but only their verbs show it, so a note may name them.
MENTIONS = [
    (*HOME, "Leeds n't live"),
    (*HOME, "I left Leeds at 6 to catch the boat."),
    (*JOB, "I work with Priya now."),
    (*STANDUP, "The standup ran for 40 minutes."),
    (*STANDUP, "I moved the standup notes to folder 7."),
    (*STANDUP, "The standup is cancelled this Friday."),
    ("Who is my manager?", "My manager is Tobias.", "My manager is in Spain."),
]
CONFLICTS = [
    (*HOME, "I live in Derby."),
    (*JOB, "I joined Fenwick."),
    (*PHONE, "My phone number is 07700 900877."),
    (*STANDUP, "Standup is at 10."),
    (*BANK, "I bank with Kestrel."),
    ("What is my height?", "My height is 171 cm.", "I'm 173 cm now."),
    ("What is my favourite colour?", "My favourite colour is teal.", "My favourite colour is red."),
]
EARLIER = [
    ("Where did I use to live?", HOME[1], "We finally moved to Porto."),
    ("Where did I live before Porto?", HOME[1], "I live in Porto now."),
    ("Where did I live before I moved?", HOME[1], "We moved to Porto."),
    ("What was my previous address?", HOME[1], "We moved to Porto."),
    ("Who was my former employer?", JOB[1], "I work for Fenwick now."),
    (
        "Who did I insure with before Kestrel?",
        "I insure with Northway.",
        "I insure with Kestrel now.",
    ),
    ("What is my old phone number?", PHONE[1], "My phone number is 07700 900877."),
    ("What time did the standup use to be?", STANDUP[1], "The standup is now at 10."),
    ("What did we use before Klaxon?", "Alerts go through Bellhop.", "Swapped Bellhop for Klaxon."),
]


@pytest.fixture(params=[MODEL, None], ids=["model", "words"])
def memory(request):
    with Memory(":memory:", embedder=request.param, clock=lambda: NOW) as memory:
        memory.add_many({"text": text, "actor": "user", "time": "2026-04-01"} for text in ASIDES)
        yield memory


def tell(memory, *texts, actors=()):
    """A month apart from 1 January, with the ids "a", "b" and so on."""
    for number, text in enumerate(texts):
        actor = actors[number] if actors else "user"
        memory.add(text, id="abcd"[number], actor=actor, time=f"2026-{number + 1:02}-01")


def ids(response):
    return [hit.id for hit in response.hits]


def conflicts(response):
    return [note for note in response.notes if "conflict" in note]


def is_marked(response):
    return any("later" in reason for hit in response.hits for reason in hit.why)


@pytest.mark.parametrize(("question", "old", "new"), CHANGES)
def test_a_change_goes_before_what_it_changed(memory, question, old, new):
    tell(memory, old, new)
    response = memory.search(question)
    assert ids(response)[:2] == ["b", "a"]
    assert "a later record changes this" in response.hits[1].why
    assert response.coverage != "none"
    assert not conflicts(response)


@pytest.mark.parametrize(("question", "old", "other"), NEAR_MISSES)
def test_a_near_miss_changes_nothing(memory, question, old, other):
    tell(memory, old, other)
    response = memory.search(question)
    (hit,) = (hit for hit in response.hits if hit.id == "a")
    assert not [reason for reason in hit.why if "later record" in reason]
    assert not conflicts(response)


@pytest.mark.parametrize(("question", "old", "other"), MENTIONS)
def test_a_mention_is_not_taken_for_a_change(memory, question, old, other):
    tell(memory, old, other)
    (hit,) = (hit for hit in memory.search(question).hits if hit.id == "a")
    assert "a later record changes this" not in hit.why


@pytest.mark.parametrize(("question", "old", "new"), CONFLICTS)
def test_two_values_with_no_word_of_change_are_both_shown(memory, question, old, new):
    tell(memory, old, new)
    response = memory.search(question, k=2)
    assert ids(response) == ["b", "a"]
    (note,) = conflicts(response)
    assert "a (2026-01-01) and b (2026-02-01)" in note
    assert response.coverage == "partial"


@pytest.mark.parametrize(("question", "old", "new"), EARLIER)
def test_a_question_about_before_gets_the_earlier_value(memory, question, old, new):
    tell(memory, old, new)
    response = memory.search(question)
    assert ids(response)[0] == "a"
    assert "what held before a later change" in response.hits[0].why


@pytest.mark.parametrize(
    ("question", "first"),
    [
        ("Where do I live?", "c"),
        ("Where did I live previously?", "b"),
        ("Where did I live before Porto?", "a"),
        ("Where did I live originally?", "a"),
    ],
)
def test_a_fact_that_changed_twice(memory, question, first):
    tell(memory, HOME[1], "We moved to Porto.", "We've relocated to Graz.")
    assert ids(memory.search(question))[0] == first


def test_a_return_to_the_first_value(memory):
    tell(memory, HOME[1], "We moved to Porto.", "We moved back to Leeds.")
    assert ids(memory.search(HOME[0]))[0] != "b"


@pytest.mark.parametrize("speaker", ["assistant", "Ines"])
def test_another_speakers_move_is_not_mine(memory, speaker):
    tell(memory, HOME[1], "I moved to Porto.", actors=["user", speaker])
    response = memory.search(HOME[0])
    assert ids(response)[0] == "a"
    assert not is_marked(response)


def test_a_named_speakers_move(memory):
    texts = [HOME[1], "I moved to Porto.", "I moved to Graz."]
    tell(memory, *texts, actors=["Ines", "Ines", "Bram"])
    assert ids(memory.search("Where does Ines live?"))[0] == "b"


@pytest.mark.parametrize(("thread", "first"), [("plans", "b"), ("other", "a")])
def test_it_stands_for_what_its_thread_is_about(memory, thread, first):
    memory.add(STANDUP[1], id="a", thread="plans", time="2026-01-01")
    memory.add("Actually, make it 10:15.", id="b", thread=thread, time="2026-01-02")
    assert ids(memory.search(STANDUP[0]))[0] == first


def test_the_only_value_is_found_in_other_words(memory):
    memory.add("The band plays live at the town hall", actor="user", time="2025-01-01")
    tell(memory, "We emigrated to Porto.")
    assert ids(memory.search(HOME[0]))[0] == "a"


def test_anyone_may_change_a_shared_fact(memory):
    tell(memory, STANDUP[1], "I moved the standup to 10.", actors=["Ines", "Bram"])
    assert ids(memory.search(STANDUP[0]))[0] == "b"


@pytest.mark.parametrize(
    ("question", "texts"),
    [
        (HOME[0], ["I used to live in Leeds."]),
        (JOB[0], [JOB[1], "I no longer work for Halden Marine."]),
        ("What was my previous phone number?", [PHONE[1]]),
    ],
)
def test_a_value_from_the_wrong_time_is_not_direct(memory, question, texts):
    tell(memory, *texts)
    assert memory.search(question).coverage != "direct"


def test_a_repeat_stays_direct(memory):
    tell(memory, PHONE[1], "Again, my phone number is 07700 900123.")
    assert memory.search(PHONE[0]).coverage == "direct"


@pytest.mark.parametrize(
    ("question", "old", "new"),
    [
        (*HOME, "We emigrated to Porto."),
        ("What do we use for alerts?", "We use Bellhop for alerts.", "Swapped Bellhop for Klaxon."),
    ],
)
def test_a_follow_up_finds_a_change_that_the_question_does_not(question, old, new):
    with Memory(":memory:", embedder=None, clock=lambda: NOW) as memory:
        tell(memory, old, new)
        memory.add_many({"text": f"We swapped shift {n}", "actor": "user"} for n in range(200))
        assert "b" not in ids(memory.search(question, max_rounds=1))
        assert ids(memory.search(question))[0] == "b"


def test_a_change_that_does_not_say_to_what_is_shown_second():
    with Memory(":memory:", embedder=MODEL, clock=lambda: NOW) as memory:
        tell(memory, "My editor is Vim.", "I switched to VS Code.", *ASIDES[:2])
        response = memory.search("Which editor do I use?")
        assert ids(response)[:2] == ["a", "b"]
        assert conflicts(response)


def test_as_of_sees_no_later_change(memory):
    tell(memory, HOME[1], "We moved to Porto.")
    assert ids(memory.search(HOME[0], as_of="2026-01-15")) == ["a"]


def test_numbered_items_are_a_list_and_no_conflict(memory):
    tell(memory, *(f"Invoice {number}" for number in range(1041, 1045)))
    assert not conflicts(memory.search("invoice"))


def test_one_article_does_not_update_another(memory):
    filler = " ".join(f"Chapter {number} has a map." for number in range(10))
    memory.add(f"The Fenland series is set in England. {filler}", id="a", time="2026-01-01")
    memory.add(f"The series is now set in Orbit. {filler}", id="b", time="2026-02-01")
    assert not is_marked(memory.search("Where is the Fenland series set?"))


def test_different_keys_do_not_conflict(memory):
    memory.add("The port is 8443", key="staging", time="2026-01-01")
    memory.add("The port is 9443", key="production", time="2026-02-01")
    assert not conflicts(memory.search("What is the port?"))


def test_the_recency_switch_turns_it_off():
    with Memory(":memory:", embedder=None, settings=Settings(off={"recency"})) as memory:
        tell(memory, HOME[1], "We moved to Porto.")
        assert ids(memory.search(HOME[0]))[0] == "a"


def test_the_semantic_cache_tells_now_from_before():
    with Memory(":memory:", embedder=MODEL, cache=Cache(semantic=0.8)) as memory:
        tell(memory, HOME[1], "We moved to Porto.")
        memory.search(HOME[0])
        assert ids(memory.search("Where did I previously live?"))[0] == "a"
