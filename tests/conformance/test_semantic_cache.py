import pytest

from retrieval import Cache
from tests.conformance.matrix import on_each_search_path, on_one_store

NOW = "2026-03-10T12:00Z"


@pytest.fixture
def lenient(connect):
    """A memory whose cache accepts any cosine, so that only the guards keep questions apart."""
    memory = connect(cache=Cache(semantic=0))
    memory.add_many({"text": "paid the invoice", "actor": actor} for actor in ("Ann", "Bob"))
    return memory


@on_each_search_path
def test_a_paraphrase_hits_only_when_asked_for_and_until_a_write(connect):
    exact, semantic = connect(), connect(cache=Cache(semantic=0.9))
    exact.add("The wifi password is tulip")
    questions = ["what is the wifi password", "tell me the wifi password"]

    assert [exact.search(question).cache for question in questions] == ["miss", "miss"]
    assert [semantic.search(question).cache for question in questions] == ["miss", "semantic"]
    assert semantic.search("what is the office address").cache == "miss"
    exact.add("The wifi password is rose")
    assert semantic.search(questions[1]).cache == "miss"
    assert (semantic.cache.stats.semantic_hits, semantic.cache.stats.misses) == (1, 3)


@on_one_store
def test_questions_that_differ_in_a_guard_never_share_a_response(lenient):
    pairs = [
        ("did Ann pay Bob", "did Bob pay Ann"),
        ("did Carl pay Dina", "did Dina pay Carl"),
        ("did erik pay fay", "did fay pay erik"),
        ("invoices in May 2024", "invoices in May 2025"),
        ("which invoice is paid", "which invoice isn't paid"),
        ("status of ERR-4012", "status of ERR-4013"),
        ("who paid the invoice", "why was the invoice paid"),
        ("the train from Paris", "the train to Paris"),
        ("invoices over budget", "invoices under budget"),
        ("did erik pay fay back", "did fay pay erik"),
        ("is the invoice paid", "is the invoice unpaid"),
        ("the highest invoice", "the lowest invoice"),
        ("die höchste Rechnung", "die niedrigste Rechnung"),
        ("refundable invoices", "non-refundable invoices"),
        ("invoices > 100", "invoices < 100"),
        ("who must approve it", "who may approve it"),
        ("should we pay the invoice", "can we pay the invoice"),
        ("who logged in", "who logged out"),
        ("what did he pay", "what did she pay"),
        ("my son's invoice", "my daughter's invoice"),
        ("invoices not from Ann", "invoices not from Bob"),
        ("latest invoice I paid", "earliest invoice I paid"),
    ]
    for pair in pairs:
        lenient.cache.clear()
        assert [lenient.search(question, now=NOW).cache for question in pair] == ["miss"] * 2, pair

    assert lenient.search("the oldest invoice I paid", now=NOW).cache == "semantic"
    assert lenient.search("the oldest invoice I paid", now=NOW, k=1).cache == "miss"
    assert lenient.search("which film did we pick").cache == "miss"
    assert lenient.search("which movie did we choose").cache == "semantic"
    assert lenient.search("who paid yesterday", now="2026-03-10T23:59Z").cache == "miss"
    assert lenient.search("who paid yesterday", now="2026-03-11T00:01Z").cache == "miss"
