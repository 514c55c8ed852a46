"""Text that a model cannot read is found by its words, and never by its vector."""

import pytest

from executors.drivers.steps import run
from retrieval import Memory
from retrieval.embedding.models import DEFAULT_MODEL, Model, embed_with
from tests.models import MODEL
from tests.retrieval.embedding.support import MULTILINGUAL

# All but the last say "the train is late".
FOREIGN = [
    "รถไฟมาสาย",
    "ባቡሩ ዘግይቷል።",
    "火车晚点了",
    "電車が遅れています",
    "Поезд опаздывает!",
    "🚗 😡",
]
EVERYDAY = ["The boiler was serviced", "Bo adopted a puppy", "Dinner is at eight"]


def reads(name, text):
    return run(Model.of(name).pinned()).reads(text)


@pytest.mark.parametrize("text", [*FOREIGN, "รถ มา สาย มาก", "기차가 늦어요"])
def test_what_is_unread_depends_on_the_model(text):
    assert (reads(DEFAULT_MODEL, text), reads(MULTILINGUAL, text)) == (False, True)


@pytest.mark.parametrize(
    ("text", "is_read"),
    [
        ("Nice work 👏", True),
        ("Der Zug fährt spät", True),
        ("мы выбрали Postgres", True),
        ("“£5”", True),
        (f"the checksum of the image is {'7e' * 64}", True),
        ("7e" * 64, False),
        ("\u200b", False),
    ],
)
def test_a_text_is_read_if_most_of_it_is(text, is_read):
    assert reads(DEFAULT_MODEL, text) is is_read


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    """Filled by a client that does not look for unread text."""
    path = tmp_path_factory.mktemp("unread") / "memory.db"
    with Memory(path, embedder=MODEL) as memory:
        memory.add_many({"text": text} for text in EVERYDAY + FOREIGN)
    return path


def by_meaning(response):
    return [hit.text for hit in response.hits if any("in meaning" in why for why in hit.why)]


@pytest.mark.parametrize("question", ["ខ្ញុំឃ្លាន", "🍕", "🍕 🍷", "зонтик"])
def test_an_unread_question_finds_nothing_by_its_vector(path, question):
    with Memory(path) as memory, Memory(path, embedder=MODEL) as unaware:
        response = memory.search(question)

        assert by_meaning(unaware.search(question))
        assert (response.hits, response.coverage) == ((), "none")
        assert "cannot read" in response.notes[-1]
        assert memory.related(question) == []


def test_an_unread_question_is_answered_as_by_words_alone(path):
    with Memory(path) as memory, Memory(path, embedder=None) as text_only:
        ours, theirs = (each.search("поезд") for each in (memory, text_only))

    assert [hit.text for hit in ours.hits] == ["Поезд опаздывает!"]
    assert ours.confidence == theirs.confidence


def test_an_unread_record_is_not_near_a_question_that_has_some_unknown_tokens(path):
    question = "any new pets? 🐕 🐈"
    with Memory(path) as memory, Memory(path, embedder=MODEL) as unaware:
        response = memory.search(question)

        assert set(by_meaning(unaware.search(question))) & set(FOREIGN)
        assert by_meaning(response) == [response.hits[0].text] == ["Bo adopted a puppy"]


def test_a_record_is_read_if_its_title_or_one_passage_is():
    with Memory(":memory:") as memory:
        memory.add_many({"text": text} for text in EVERYDAY[::2])
        memory.add("🐕", title="Bo adopted a puppy", id="titled")
        memory.add("รถไฟมาสาย " * 60 + "\n\nBo adopted a puppy.", id="long")

        response = memory.search("who has a new dog?")

    found = {hit.id for hit in response.hits if hit.text in by_meaning(response)}
    assert found == {"titled", "long"}


def test_a_callers_own_vector_is_trusted(path):
    (vector,) = embed_with(DEFAULT_MODEL, FOREIGN[:1])
    with Memory(path) as memory:
        assert FOREIGN[0] in by_meaning(memory.search("🍕", vector=vector))


def test_a_multilingual_model_finds_the_same_records_by_meaning():
    with Memory(":memory:", embedder=MULTILINGUAL) as memory:
        memory.add_many({"text": text} for text in [*EVERYDAY, FOREIGN[0]])

        assert by_meaning(memory.search("Hat der Zug Verspätung?"))[0] == FOREIGN[0]
