import pytest

from executors import Candidate, execute
from retrieval import Memory, Settings
from tests.executors.callbacks import over, planned

RECORDS = [
    {"id": "policy", "text": "The travel insurance is with Nordvik"},
    {"id": "house", "text": "The house needs a new contract for heating"},
    {"id": "cluster", "text": "Upgraded Kubernetes on Friday", "actor": "Ximena Roca"},
    {"id": "wifi", "text": "Guest wifi: heron"},
    {"id": "config", "text": "Raised the limit in settings.toml"},
    {"id": "label", "text": "We print the parcel label twice"},
]


@pytest.mark.parametrize(
    ("question", "best", "meant"),
    [
        ("who has the travel inzurance?", "policy", "insurance"),
        ("travle insurance", "policy", "travel"),
        ("conttract", "house", "contract"),
        ("Nordvk", "policy", "Nordvik"),
        ("when was kuberntes upgraded", "cluster", "kubernetes"),
        ("what did Ximnea say", "cluster", "Ximena"),
        ("waht is the guest wifi", "wifi", "what"),
        ("guest wi-fi", "wifi", "wifi"),
        ("deploy/prod/settings.toml", "config", "settings.toml"),
        ("printParcelLabel", "label", "print parcel label"),
    ],
)
def test_a_mistyped_word_is_read_as_the_records_spell_it(remembering, question, best, meant):
    response = remembering(*RECORDS).search(question)

    assert (response.hits[0].id, response.coverage) == (best, "partial")
    assert any(note.endswith(f"read as {meant!r}") for note in response.notes)


@pytest.mark.parametrize("question", ["where is the horse?", "who is my contact?", "Nrdvk", "wiki"])
def test_a_real_word_or_a_distant_one_is_left_alone(remembering, question):
    response = remembering(*RECORDS).search(question)

    assert "read as" not in response.explain()
    assert response.coverage not in ("direct", "partial")


def test_a_word_that_only_filtered_records_hold_is_never_suggested(remembering):
    response = remembering(*RECORDS).search("Nordvk", where={"actor": "Ximena Roca"})

    assert "nordvik" not in response.explain().lower()


@pytest.mark.parametrize(("off", "found"), [((), ["policy"]), (("spelling",), [])])
def test_a_typo_needs_no_model_and_can_be_left_as_it_is(off, found):
    with Memory(":memory:", embedder=None, settings=Settings(off=off)) as memory:
        memory.add_many(RECORDS)

        assert [hit.id for hit in memory.search("insurnace").hits] == found


def test_a_callback_is_asked_again_within_the_modes_rounds():
    candidates = [Candidate(id=each["id"], text=each["text"]) for each in RECORDS]

    for mode, queries in [("auto", {"insurnace", "insurance"}), ("direct", {"insurnace"})]:
        asked = []
        response = execute(planned("insurnace", mode=mode), over(candidates, asked=asked))

        assert ({each.query for each in asked}, response.hits[0].id) == (queries, "policy")
