import pytest

from planner.facts.standing import standing_statements

LASTING = """
I'm vegan.
im lactose intolerant
I am a night nurse at the county hospital.
I’m allergic to shellfish, so what can I order?
Quick question. I don't drive. How do I reach the airport?
As a beekeeper, what should I plant?
Find me a hotel, and remember that I use a wheelchair.
I can't stand coriander.
I really prefer window seats.
I speak Czech and some German.
I have two daughters.
I have asthma.
I've been a teacher since 2011.
I've lived in Graz for years.
I'm learning Welsh.
We finally moved to Tartu today!
I gave up smoking.
I turned 41 last month.
My favourite colour is ochre.
My partner works nights.
Please call me Jo.
From now on, answer in French.
Never use emoji.
"""
PASSING = """
Am I vegan?
Do you think I am a good cook?
What should I cook if I am vegan?
Suppose that it is 1850, and I am a sailor.
Translate this: I am a doctor.
She wrote "I am a pilot" on the form.
Book me a table for two.
I need a recipe for six.
I want a poem about rain.
I'd like a shorter version.
I'm looking for a new laptop.
I've been thinking about a trip.
I'm sorry, I meant Tuesday.
I'm not sure.
I'm so tired.
I work from home today.
I think so.
I love that idea!
I like the second one.
I like the picnic idea.
I'm interested in the course you listed.
I can't wait.
I didn't see that.
I have a quick question.
I have to go.
I have tried twice.
I've never heard of it.
I bought milk.
I used to live in Bonn.
I will be in Rome.
I can send the file.
My question is about tax.
My laptop is overheating.
Never mind.
Call me back later.
As a result, the build failed.
The user is vegan.
"""


@pytest.mark.parametrize("text", LASTING.strip().splitlines())
def test_what_stays_true_of_the_speaker_is_found(text):
    assert list(standing_statements(text))


@pytest.mark.parametrize("text", PASSING.strip().splitlines())
def test_questions_requests_moods_and_others_words_are_not(text):
    assert list(standing_statements(text)) == []


@pytest.mark.parametrize(
    ("note", "lasts"),
    [
        ("The user is vegan", True),
        ("User prefers metric units", True),
        ("The user's birthday is 3 May", True),
        ("The user asked about trains", False),
        ("The user wants a summary", False),
        ("User accounts expire after a year", False),
        ("The user table has an index", False),
    ],
)
def test_an_agents_note_may_speak_of_the_user(note, lasts):
    assert any(standing_statements(note, third_person=True)) == lasts
