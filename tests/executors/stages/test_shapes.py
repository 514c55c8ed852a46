"""One ranking for short turns and long ones, for meetings, and for any model."""

import numpy as np
import pytest

from retrieval import Memory, Settings
from tests.models import MODEL, embed


def meeting():
    talk = ["Next item.", "Fine by me.", "Let us move on.", "Any objections?"]
    aside = ["I parked by the canteen.", *talk]
    debate = [
        "The canteen should open earlier.",
        "Seven would suit the night shift.",
        "The canteen staff would need overtime.",
        "That comes to four thousand a year.",
        "Then the canteen opens at seven from May.",
    ]
    texts = [*aside, *talk * 8, *debate, *talk * 2]
    return debate, [
        {
            "text": text,
            "actor": ("Edda", "Joost", "Mirte")[n % 3],
            "thread": "board",
            "time": f"2026-03-02T10:{n:02}Z",
        }
        for n, text in enumerate(texts)
    ]


def test_a_discussion_goes_before_a_passing_mention():
    debate, turns = meeting()

    def hits(question, **settings):
        with Memory(":memory:", embedder=None, settings=Settings(**settings)) as memory:
            memory.add_many(turns)
            return memory.search(question, k=6).hits

    def passing_score(hits):
        return sum(hit.score / hits[0].score for hit in hits if "parked" in hit.text)

    found = hits("Summarise the discussion about the canteen")
    plain = hits("Summarise the discussion about the canteen", off={"discussions"})

    assert "amid the discussion" in found[0].why
    assert sum(hit.text in debate for hit in found) >= 4
    assert passing_score(found) < passing_score(plain)
    assert not any("amid the discussion" in hit.why for hit in hits("When does the canteen open?"))


def test_long_replies_do_not_outrank_what_the_user_said():
    advice = "Whatever pet you keep, a pet needs a routine. " + "Feed it at set hours. " * 30
    with Memory(":memory:", embedder=MODEL) as memory:
        for n, said in enumerate(
            ["I keep a tortoise.", "Any tips for winter?", "It is cold here."]
        ):
            memory.add(said, actor="human", thread=str(n), id=f"said {n}")
            memory.add(f"{advice} Tip {n}.", actor="claude-3-opus", thread=str(n))

        hits = memory.search("What pet do I keep?").hits

    assert hits[0].id == "said 0"


def crowded(texts):
    """The default model with a large part that all vectors share, so that cosines start at 0.75."""
    return np.column_stack([embed(texts), np.full(len(texts), 3**0.5)])


@pytest.mark.parametrize("embedder", [MODEL, crowded])
def test_coverage_does_not_depend_on_where_a_models_cosines_start(embedder):
    notes = [
        "The hedge needs trimming.",
        "We ran out of lentils.",
        "My bicycle was stolen outside the station.",
        "The choir rehearses on Mondays.",
        "Edda prefers oat milk.",
        "The printer is out of toner.",
        "Our flight lands at noon.",
        "The gutter leaks above the porch.",
    ]
    with Memory(":memory:", embedder=embedder) as memory:
        memory.add_many({"text": text} for text in notes)

        assert memory.search("What is the capital of Mongolia?").coverage == "none"
        assert memory.search("bike theft").coverage != "none"
        assert memory.search("When does the choir rehearse?").coverage == "direct"
