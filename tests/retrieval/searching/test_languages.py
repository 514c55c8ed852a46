"""Coverage is honest for questions and notes that are not in English."""

from itertools import product

import pytest

from retrieval import Memory
from retrieval.embedding.models import DEFAULT_MODEL
from tests.retrieval.embedding.support import E5, MULTILINGUAL
from tests.retrieval.searching.foreign import NOTEBOOKS


@pytest.mark.parametrize(
    ("language", "embedder"),
    [
        *product(NOTEBOOKS, [None, DEFAULT_MODEL]),
        *product(["german", "french"], [E5, MULTILINGUAL]),
    ],
)
def test_coverage_is_none_only_without_an_answer(language, embedder):
    notes, answered, unanswered = NOTEBOOKS[language]
    with Memory(":memory:", embedder=embedder) as memory:
        memory.add_many({"text": text} for text in notes)
        responses = {question: memory.search(question) for question in (*answered, *unanswered)}

    assert [asked for asked, each in responses.items() if each.coverage == "none"] == unanswered
    assert {asked: notes.index(responses[asked].hits[0].text) for asked in answered} == answered


@pytest.fixture
def words_only():
    with Memory(":memory:", embedder=None) as memory:
        yield memory


def test_a_foreign_word_is_not_taken_for_a_slip(words_only):
    words_only.add("Die Kirsche ist reif.")

    response = words_only.search("Wo ist die Kirche?")

    assert (response.hits, response.coverage) == ((), "none")


def test_the_word_itself_goes_before_another_form(words_only):
    words_only.add_many({"text": text} for text in ["Ein Hund bellt.", "Zwei Hunden helfen."])

    hits = words_only.search("Wo ist mein alter Hund?").hits

    assert [hit.text for hit in hits] == ["Ein Hund bellt.", "Zwei Hunden helfen."]


def test_a_form_does_not_lift_a_filter(words_only):
    words_only.add("Die Fahrräder stehen im Hof.", kind="private")
    words_only.add("Die Fahrräder sind geputzt.", kind="shared")

    hits = words_only.search("Wo ist mein Fahrrad?", where={"kind": "shared"}).hits

    assert [hit.kind for hit in hits] == ["shared"]
