import subprocess
import sys

import pytest

from retrieval import Memory
from retrieval.kinds.episodes.stored import EPISODE

KINDS = ["option", "value", "principle", "episode"]


@pytest.fixture(scope="module")
def with_every_kind():
    with Memory(":memory:", embedder=None) as memory:
        memory.add_many({"text": "About flaky tests", "kind": kind} for kind in [*KINDS, "event"])
        yield memory


@pytest.mark.parametrize(
    ("question", "kind"),
    [
        ("how do I fix flaky tests", "option"),
        ("How should we handle flaky tests?", "option"),
        ("what have we learnt about flaky tests", "value"),
        ("any lessons on flaky tests?", "value"),
        ("lessons on flaky tests", "value"),
        ("the lesson from the flaky tests", "value"),
        ("should I share the flaky tests", "principle"),
        ("is it ok to skip flaky tests", "principle"),
        ("what has been going on with flaky tests", "episode"),
        ("catch me up on flaky tests", "episode"),
    ],
)
def test_wording_prefers_a_kind_unless_the_caller_does(with_every_kind, question, kind):
    assert with_every_kind.plan(question).kinds == (kind,)
    assert with_every_kind.search(question).hits[0].kind == kind
    assert with_every_kind.search(question, kinds=["event"]).hits[0].kind == "event"


@pytest.mark.parametrize(
    "question",
    [
        "how did the tests go",
        "where did Bo learn Go",
        "the recapture rate",
        "what should Bo buy",
        "when is Mia's piano lesson?",
        "who gives piano lessons on Fridays",
        "which takeaway did we order?",
    ],
)
def test_near_misses_are_not_routed(with_every_kind, question):
    assert not set(with_every_kind.plan(question).kinds) & set(KINDS)


def test_the_words_that_route_a_question_are_not_its_topic(with_every_kind):
    assert with_every_kind.search("what have we learnt about flaky tests").coverage == "direct"
    assert with_every_kind.search("what have we learnt?").hits[0].kind == "value"


@pytest.mark.parametrize(
    ("question", "topic"),
    [
        ("summarise the speed tests", ("speed", "tests")),
        ("bring me up to speed on tests", ("tests",)),
        ("how do I take the right exit", ("take", "right", "exit")),
        ("what lessons did we learn on tests", ("tests",)),
    ],
)
def test_a_word_is_framing_only_where_it_routed(with_every_kind, question, topic):
    assert with_every_kind.plan(question).reading.spellings == topic


def test_routes_come_and_go_with_the_tenants_kinds(text_only):
    question = "how do I roll back"
    text_only.add("We had to roll back")
    unrouted = text_only.plan(question)

    id = text_only.add("Roll back with helm", kind="option")
    assert text_only.plan(question).kinds == ("option",)

    text_only.delete(id)
    assert text_only.plan(question).passes == unrouted.passes


def test_a_summary_is_not_counted_and_comes_after_its_source(text_only):
    text_only.add("We discussed billing", id="turn", time="2026-01-01")
    text_only.add("We discussed billing", id="own", kind="episode", time="2026-01-01")
    text_only.add("We discussed billing", id=f"{EPISODE.prefix}1", kind="episode")

    assert (
        "2 of the hits count" in text_only.search("how many times did we discuss billing").notes[0]
    )
    assert text_only.search("billing").hits[-1].id.startswith(EPISODE.prefix)


def test_a_user_of_no_kind_imports_none():
    code = """
import sys
from retrieval import Memory
with Memory(":memory:", embedder=None) as memory:
    memory.working_set.pin(memory.add("We had to roll back", id="a", thread="t"))
    memory.add("Roll back", kind="option")
    memory.update("a", actor="Bo")
    memory.context("how do I roll back")
    memory.delete("a")
print([name for name in sys.modules if name.startswith(("retrieval.kinds.", "sklearn"))])
"""

    imported = subprocess.check_output([sys.executable, "-c", code], text=True)

    assert imported == "['retrieval.kinds.registry']\n"
