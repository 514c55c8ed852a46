import json
import math
from types import SimpleNamespace

import pytest

from retrieval import AsyncMemory, InputError, Memory
from tests.models import MODEL

SURE, UNSURE = -0.01, math.log(0.2)
DRAFT = "Lunch is at noon. The wifi password is tulips."
TOKENS = [
    ("Lunch is at noon.", SURE),
    (" The wifi password is", SURE),
    (" tu", UNSURE),
    ("lips.", SURE),
]


@pytest.fixture(scope="module")
def memory():
    with Memory(":memory:", embedder=MODEL) as memory:
        memory.add("The wifi password is tulips", id="old", key="wifi", time="2026-01-01")
        memory.add("The wifi password is heron", id="wifi", key="wifi", time="2026-02-01")
        memory.add("Tulips, tulips and more tulips for the garden", id="bulbs")
        memory.add("My favourite city is Lyon", id="hers", actor="user")
        memory.add("My favourite city is Rome", id="its", actor="assistant")
        yield memory


@pytest.fixture
def empty():
    with Memory(":memory:", embedder=None) as memory:
        yield memory


def test_only_a_sentence_in_doubt_is_searched_and_without_its_guess(memory):
    (sentence,) = memory.check(DRAFT, TOKENS, k=2)

    assert DRAFT[sentence.start : sentence.end] == sentence.text == "The wifi password is tulips."
    assert (sentence.query, sentence.masked) == ("The wifi password is.", ("tulips",))
    assert [(hit.id, hit.superseded) for hit in sentence.hits] == [("wifi", False), ("old", True)]
    assert (sentence.coverage != "none", sentence.unconfirmed) == (True, ("tulips",))
    assert json.loads(json.dumps(sentence.to_dict()))["response"]["hits"][0]["id"] == "wifi"
    assert memory.check(DRAFT, TOKENS, threshold=0.1) == []


def test_a_guess_that_memory_holds_is_confirmed(memory):
    tokens = [("The wifi password is ", SURE), ("heron", UNSURE)]

    assert memory.check("The wifi password is heron", tokens)[0].unconfirmed == ()


def test_you_in_a_draft_is_the_user(memory):
    tokens = [("Your favourite city is", SURE), (" Oslo", UNSURE)]

    assert memory.check("Your favourite city is Oslo", tokens)[0].hits[0].id == "hers"


def test_without_logprobs_each_statement_is_searched(empty):
    draft = (
        "Sure, great question!\n## Your trip\nHere is the plan:\n"
        "1. Dr. Roux sees you at 9.30.\n- **Flights** cost $1,200. Is that right?\n"
        "```sh\nbook --all\n```\nI told you so.\nIt is.\n会议在周五。Let me know if that works."
    )

    sentences = empty.check(draft)

    assert [(each.text, each.query) for each in sentences] == [
        ("Dr. Roux sees you at 9.30.", "Dr. Roux sees I at 9.30."),
        ("**Flights** cost $1,200.", "**Flights** cost $1,200."),
        ("I told you so.", "told I so."),
        ("会议在周五。", "会议在周五。"),
    ]
    assert all(draft[each.start : each.end] == each.text for each in sentences)
    assert (sentences[0].coverage, sentences[0].masked) == ("none", ())
    assert {"Roux", "9.30"} < set(sentences[0].unconfirmed)


CHAT = [{"token": token, "logprob": value, "bytes": None} for token, value in TOKENS]


@pytest.mark.parametrize(
    "logprobs",
    [
        {"content": CHAT},
        SimpleNamespace(content=[SimpleNamespace(**each) for each in CHAT], refusal=None),
        {"tokens": [t for t, _ in TOKENS], "token_logprobs": [None, SURE, -9999.0, 0]},
        {"chosenCandidates": [{"token": t, "logProbability": p} for t, p in TOKENS]},
        SimpleNamespace(
            chosen_candidates=[SimpleNamespace(token=t, log_probability=p) for t, p in TOKENS]
        ),
        [["\n", UNSURE], *TOKENS, ["<|end|>", -math.inf]],
    ],
)
def test_each_providers_shape_is_read(empty, logprobs):
    assert [each.masked for each in empty.check(f" {DRAFT}\n", logprobs)] == [("tulips",)]


def test_a_character_may_span_tokens(empty):
    pieces = [("Café ".encode(), SURE), (b"Zo\xc3", SURE), (b"\xab", UNSURE), (b" opens", SURE)]
    tokens = [{"token": "\ufffd", "bytes": list(each), "logprob": p} for each, p in pieces]

    (sentence,) = empty.check("Café Zoë opens", tokens)

    assert (sentence.query, sentence.masked) == ("Café opens", ("Zoë",))


def test_a_sentence_that_is_all_guess_is_searched_whole(empty):
    tokens = [("It is", SURE), (" Lyon.", UNSURE)]

    assert empty.check("It is Lyon.", tokens)[0].query == "It is Lyon."


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"draft": " "}, "the draft must be text that is not blank"),
        ({"draft": "Rain fell. " * 201}, "201 sentences to check; the limit is 200"),
        ({"logprobs": []}, "where it has 'Lunch is at"),
        ({"logprobs": [TOKENS[0], (" A wifi", SURE)]}, "it has 'The wifi.*they have 'A wifi'"),
        ({"logprobs": [(DRAFT, 0.9)]}, r"logprobs\[0\] must be a logarithm"),
        ({"logprobs": [(DRAFT, math.nan)]}, "a token with its logprob"),
        ({"logprobs": [-0.1, -0.2]}, "a token with its logprob"),
        ({"logprobs": {"content": None}}, "logprobs must be a list"),
        ({"logprobs": [("", 0)] * 100_001}, "the limit is 100,000"),
        ({"threshold": -1}, "threshold must be a number from 0 to 1"),
        ({"draft": "Thanks!", "kk": 3}, "unknown search option 'kk'"),
    ],
)
def test_bad_input_is_explained(empty, arguments, cause):
    with pytest.raises(InputError, match=cause):
        empty.check(**{"draft": DRAFT} | arguments)


@pytest.mark.asyncio
async def test_it_is_awaited_on_an_async_memory():
    async with AsyncMemory(":memory:", embedder=None) as memory:
        id = await memory.add("The wifi password is heron")

        assert (await memory.check(DRAFT, TOKENS))[0].hits[0].id == id
        assert (await memory.related("New wifi password: owl"))[0].id == id


@pytest.mark.parametrize(
    ("stored", "draft", "unconfirmed"),
    [
        ("I am allergic to nuts.", "You are not allergic to nuts.", ("not",)),
        ("I am allergic to nuts.", "You aren’t allergic to nuts.", ("aren’t",)),
        ("I am not allergic to nuts.", "You are allergic to nuts.", ("allergic", "nuts")),
        ("I like tea but I don't like coffee.", "You like coffee.", ("coffee",)),
        ("I like tea but I don't like coffee.", "You never like tea.", ("never",)),
        ("I don't eat nuts, eggs or fish.", "You eat fish.", ("eat", "fish")),
        ("I drink tea with sugar.", "You drink tea without sugar.", ("without",)),
        ("The tests ran but the build did not.", "The build ran.", ("build",)),
        ("I like tea but I don't like coffee.", "You like tea.", ()),
        ("I am not allergic to nuts.", "You aren't allergic to nuts.", ()),
        ("No, I am allergic to nuts. I don't swim.", "You are allergic to nuts.", ()),
        ("Trains don't run on Sunday.", "No trains run on Sunday.", ()),
        ("I have no pets and live in Leeds.", "You live in Leeds.", ()),
        ("I speak not only Dutch but Greek.", "You speak Dutch.", ()),
    ],
)
def test_a_negation_on_one_side_is_not_confirmed(empty, stored, draft, unconfirmed):
    empty.add(stored, actor="user")

    (sentence,) = empty.check(draft)

    assert sentence.unconfirmed == unconfirmed
    assert not (unconfirmed and sentence.coverage == "direct")
    assert any("negation" in note for note in sentence.response.notes) == bool(unconfirmed)


def test_a_masked_negation_is_not_confirmed(empty):
    empty.add("The lift is working")
    tokens = [("The lift is", SURE), (" not", UNSURE), (" working", SURE)]

    (sentence,) = empty.check("The lift is not working", tokens)

    assert (sentence.coverage, sentence.unconfirmed) == ("partial", ("not",))


def test_keywords_confirm(empty):
    empty.add("I have a beagle", keywords=["dog"])

    checked = empty.check("You have a dog. You have no dog.")

    assert [each.unconfirmed for each in checked] == [(), ("no",)]


def test_courtesies_are_passed_over_unless_they_state_something(empty):
    checked = empty.check("Perfect, sounds good! No problem. Sorry, the shop is shut.")

    assert [each.text for each in checked] == ["Sorry, the shop is shut."]
