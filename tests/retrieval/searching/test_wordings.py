"""Everyday questions over a few records, with the real model."""

import pytest

from retrieval import Memory
from tests.models import MODEL

NOW = "2026-03-10T09:00Z"
RECORDS = [
    {"id": "alpha", "text": "The office wifi password is alpha", "key": "w", "time": "2026-01-05"},
    {"id": "bravo", "text": "Changed it to bravo", "key": "w", "time": "2026-02-05"},
    {"id": "first visit", "text": "Went to the dentist", "time": "2026-01-03"},
    {"id": "last visit", "text": "Dentist appointment, one filling", "time": "2026-03-03"},
    {"id": "car", "text": "The car insurance renews in October", "time": "2026-02-01"},
    {"id": "bill", "text": "Paid the electricity bill", "time": "2026-03-09T12:00Z"},
]


def search(question, **options):
    with Memory(":memory:", embedder=MODEL, **options) as memory:
        memory.add_many(RECORDS)
        return memory.search(question, now=NOW)


@pytest.mark.parametrize(
    ("question", "best"),
    [
        ("what is the office wifi password today", "bravo"),
        ("what was the office wifi password in January", "alpha"),
        ("when did I last go to the dentist", "last visit"),
        ("what did we talk about in our last conversation", "bill"),
    ],
)
def test_the_best_hit(question, best):
    assert search(question).hits[0].id == best


@pytest.mark.parametrize(
    ("question", "coverage"),
    [
        ("when does the car insurance renew", "direct"),
        ("when does the home insurance renew", "partial"),
        ("summarize yesterday", "direct"),
        ("give me a recap of Monday", "direct"),
        ("what did we decide yesterday", "partial"),
    ],
)
def test_the_coverage(question, coverage):
    assert search(question).coverage == coverage


def test_a_count_does_not_hang_on_the_verb():
    assert "2 of the hits count as matches" in search("how often did I go to the dentist").notes


def test_a_reranker_cannot_bring_back_a_superseded_record():
    def by_keyword(question, texts):
        return [0.9 if "wifi" in text else 0.1 for text in texts]

    hits = search("what is the wifi password", reranker=by_keyword).hits

    assert [hit.id for hit in hits[:2]] == ["bravo", "alpha"]


@pytest.mark.parametrize(
    ("question", "answer", "later"),
    [
        ("what is the wifi password?", "The wifi password is hunter2", "Got the wifi password?"),
        ("What is our database?", "Our database is Postgres 16", "The database backup changed"),
        ("Where is my office?", "My office is in Leeds", "My office plant moved to the window"),
        ("What is my last name?", "My last name is Kowalski", "The project name is Falcon"),
    ],
)
def test_a_later_record_with_the_same_words_is_not_always_an_update(question, answer, later):
    with Memory(":memory:", embedder=MODEL) as memory:
        memory.add_many([{"text": answer, "time": "2026-01-01"}, {"text": later}])

        assert memory.search(question).hits[0].text == answer


@pytest.mark.parametrize(
    ("question", "record"),
    [
        ("what is the wifi password?", "Does anyone know the wifi password?"),
        ("What is my daughter's school?", "My son's school is Oakfield"),
        ("When is my husband's birthday?", "My wife's birthday is 3 May"),
        ("What is my blood type?", "I gave blood on Monday"),
    ],
)
def test_a_near_miss_is_not_direct_evidence(question, record):
    with Memory(":memory:", embedder=MODEL) as memory:
        memory.add(record)

        assert memory.search(question).coverage != "direct"
