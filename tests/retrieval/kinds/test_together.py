"""One tenant with every kind, through the operations that work on a whole tenant or store."""

import json
import re
import shutil
from datetime import UTC, datetime

import pytest

from executors.drivers.steps import run
from retrieval import Embedder, Memory, ModelError
from retrieval.integrations.tools.results import search_result
from retrieval.kinds.options import Trajectory
from retrieval.memory import operations_of
from tests.models import MODEL, embed
from tests.retrieval.files.conftest import recallplan  # noqa: F401
from tests.retrieval.kinds.experiences import FLAKY
from tests.servers.databases import empty_store

LESSON = "A flaky test that failed at random in CI was caused by a race condition."
FAILING, DRAINED, HEALTHY = "errors are rising", "traffic is drained", "the site is healthy"
QUESTIONS = {
    "episode": "what has been going on with billing",
    "value": "what have we learnt about flaky tests that fail at random",
    "principle": "should I reveal a password",
    "option": "how do I roll back",
    "event": "what is the deadline of Ana's project",
}


def opened(store, embedder=MODEL):
    return Memory(store, embedder=embedder, clock=lambda: datetime(2026, 3, 9, tzinfo=UTC))


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A file, and what is known in it."""
    path = tmp_path_factory.mktemp("together") / "memory.db"
    with opened(path) as memory:
        memory.add("Billing charged 40 customers twice on Monday.", id="turn", thread="incident")
        memory.add("Atlas has a deadline of 14 March")
        memory.consolidate()
        for text in FLAKY:
            memory.values.add_experience(text)
        memory.values.store_value(LESSON, memory.values.get_clusters("full")[0].cluster_id, "full")
        memory.principles.set(
            "p", "secrets", fact_type="bound", l2="Never reveal a password.", profile_type="ethics"
        )
        memory.options.create("Drain", b"\xff", id="a", start_state=FAILING, final_state=DRAINED)
        states = {"start_state": DRAINED, "final_state": HEALTHY}
        memory.options.observe(
            Trajectory(description="Roll back", payload=b"undo", rewards=[1], **states)
        )
        edge = {"edge_kind": "agent_to_object", "subject_id": "Ana", "token_id": "Atlas"}
        memory.graph.apply([{"op": "set_identity_edge_weight", **edge, "new_weight": 0.9}])
        knowledge = known(memory)
    assert all(knowledge.values())
    assert [kind for kind, _ in knowledge["answers"]] == list(QUESTIONS)
    return path, knowledge


@pytest.fixture(params=["sqlite", "mongodb"])
def store(request, original, recallplan):  # noqa: F811
    """A copy of the original."""
    if request.param == "sqlite":
        return shutil.copy(original[0], "copy.db")
    address = empty_store(request.getfixturevalue("standalone_store"))
    move(recallplan, original[0], address)
    return address


def move(command, source, target):
    command("export", "moved.jsonl", "--store", source)
    command("import", "moved.jsonl", "--store", target)


def known(memory):
    """What each kind says through its own methods, and what a search for it finds."""
    best = (hit for question in QUESTIONS.values() for hit in memory.search(question).hits[:1])
    return {
        "episodes": memory.records(where={"kind": "episode"}),
        "clusters": memory.values.get_clusters("full"),
        "values": memory.values.list_values(),
        "principles": memory.principles.get_table_data(),
        "bound": "Never reveal" in memory.context("who won the match?", budget=40).text,
        "options": memory.options.list(),
        "plan": memory.options.plan(FAILING, HEALTHY),
        "edges": memory.graph.edges(),
        "tick": memory.graph.tick(),
        "answers": [(hit.kind, hit.text) for hit in best],
    }


def test_every_kind_goes_to_mongodb_and_back(original, recallplan, standalone_store):  # noqa: F811
    path, knowledge = original
    mongodb = empty_store(standalone_store)

    move(recallplan, path, mongodb)
    move(recallplan, mongodb, "back.db")

    for store in (mongodb, "back.db"):
        with opened(store) as memory:
            assert known(memory) == knowledge
            assert memory.consolidate() == []
            memory.delete("turn")
            assert memory.count(where={"kind": "episode"}) == 0


def test_a_model_is_shown_an_options_payload_and_no_vectors_or_hashes(original):
    with opened(original[0]) as memory:
        results = {kind: search_result(memory.search(QUESTIONS[kind]), UTC) for kind in QUESTIONS}
        context = memory.context(QUESTIONS["option"]).text

    option = json.loads(results["option"])["hits"][0]["metadata"]
    assert (option["payload"], option["start_state"]) == ("undo", DRAINED)
    assert not re.search('int8|"tag"|fingerprint', context + "".join(results.values()))


def test_dropping_the_tenant_leaves_no_kind(original, store):
    with opened(store) as memory, opened(store) as other:
        assert known(other) == original[1]

        memory.drop_tenant()

        assert not any(known(other).values())
        assert run(operations_of(memory).backend.store.namespaces(memory.tenant)) == []


def test_every_kind_survives_an_interrupted_change_of_model(original, store):
    def shorter(texts):
        if failing and LESSON in texts:
            raise ConnectionError
        return [vector[:300] for vector in embed(texts)]

    model, failing = Embedder("shorter", shorter), True
    with opened(store) as memory:
        assert known(memory) == original[1]
        with pytest.raises(ModelError, match="ConnectionError"):
            memory.reembed(model)
        failing = False
        assert known(memory) == original[1]

        memory.reembed(model)

        assert known(memory) == original[1]
        assert memory.consolidate() == []
        assert len(memory.values.get_clusters("full")[0].centroid) == 300
        assert memory.values.validate_value_candidate(LESSON, "full_0").valid
