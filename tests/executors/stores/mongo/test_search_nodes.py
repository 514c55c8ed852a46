"""The search-node path. Tests that take `stand_in` need its controls, and skip on a real one."""

import threading

import pytest

from executors.stores.mongo import schema
from executors.stores.mongo.search import indexes, shortlists
from retrieval import Settings
from tests.executors.stores.mongo.support import DIMENSIONS, embed, ids, paths

SHALLOW = Settings(pass_depth=4)  # so that a few dozen records overflow a pass
FILLER = "\n\n".join(f"filler{n} " * 90 for n in range(3))


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(indexes, "RECHECK_SECONDS", 0)


@pytest.fixture
def memory(searchable, open_memory):
    memory = open_memory(searchable, settings=SHALLOW)
    memory.add_many({"text": f"green tea {n}", "metadata": {"n": n}} for n in range(50))
    # Nearer to "silver samovar" than the first passage of a long record is.
    memory.add_many({"text": f"silver spoon {n}"} for n in range(20))
    memory.add("blue kettle", id="kettle", actor="Bo", metadata={"n": 100, "room": "hall"})
    return memory


def best(memory, question="blue kettle", **options):
    response = memory.search(question, k=1, mode="direct", **options)
    assert response.degraded is None
    return ids(response), paths(response)


def nearest(memory, text):
    """The best hit by vector alone: no record has the question's word."""
    return best(memory, "zzz", vector=embed([text])[0])


def test_the_indexes_are_created_once_and_used(
    memory, searchable, database_at, commands, open_memory
):
    database = database_at(searchable)
    listed = {each["name"]: each for each in database[schema.RECORDS].list_search_indexes()}
    assert listed.keys() == {"recallplan_words", "recallplan_vectors"}
    vector = listed["recallplan_vectors"]["latestDefinition"]["fields"][0]
    assert vector["numDimensions"] == DIMENSIONS
    reader = open_memory(database)
    assert "createSearchIndexes" not in commands.names
    assert best(reader) == (["kettle"], {"search"})
    commands.sent.clear()
    best(reader)
    stages = [next(iter(each["pipeline"][0])) for each in commands.sent if "pipeline" in each]
    assert (stages.count("$search"), stages.count("$vectorSearch")) == (1, 1)
    assert "$listSearchIndexes" not in stages


def test_opening_waits_for_the_indexes_that_it_creates(searchable, stand_in, open_memory):
    stand_in.hold("BUILDING")
    finish = threading.Timer(1, stand_in.release)
    finish.start()
    memory = open_memory(searchable)
    memory.add("blue kettle", id="kettle")
    assert best(memory) == (["kettle"], {"search"})
    finish.join()


@pytest.mark.parametrize("status", ["PENDING", "BUILDING", "FAILED"])
def test_a_new_store_works_until_its_indexes_do(
    searchable, stand_in, open_memory, monkeypatch, status
):
    monkeypatch.setattr(indexes, "BUILD_WAIT_SECONDS", 0)
    stand_in.hold(status)
    memory = open_memory(searchable)
    memory.add("blue kettle", id="kettle")
    assert best(memory) == (["kettle"], {"index"})
    stand_in.release()
    assert best(memory) == (["kettle"], {"search"})


@pytest.mark.parametrize(
    "mishap",
    [
        lambda nodes: nodes.go_down(),
        lambda nodes: nodes.hold("BUILDING"),
        lambda nodes: nodes.hold("DOES_NOT_EXIST"),
        lambda nodes: nodes.hold("DOES_NOT_EXIST", "recallplan_words"),
        lambda nodes: nodes.hold("FAILED", "recallplan_vectors"),
    ],
    ids=["down", "rebuilding", "gone", "one gone", "one failed"],
)
def test_losing_an_index_never_looks_like_no_results(stand_in, memory, mishap):
    assert best(memory) == (["kettle"], {"search"})
    mishap(stand_in)
    found, answered_by = best(memory)
    assert found == ["kettle"]
    assert "server" in answered_by
    assert best(memory) == (["kettle"], {"index"})
    stand_in.reset()
    assert best(memory) == (["kettle"], {"search"})


def test_without_search_nodes_a_large_tenant_falls_back_on_the_server(
    stand_in, memory, searchable, open_memory
):
    stand_in.go_down()
    reader = open_memory(searchable, settings=Settings(memory_budget=1))
    assert best(reader) == (["kettle"], {"server"})


def test_constraints_reach_the_indexes(stand_in, memory):
    where = {"metadata.room": "hall", "actor": {"$in": ["Bo", "Cy"]}}
    assert best(memory, "green tea", where=where, since="2001-01-01") == (["kettle"], {"search"})
    for stage, part in (("search", "query"), ("vectorSearch", "filter")):
        sent = repr([each[part] for each in stand_in.requests if stage in each][-1])
        assert all(word in sent for word in ("default", "hall", "Cy", "time"))


def test_a_filter_that_vector_search_cannot_test_loses_nothing(memory):
    found, answered_by = best(memory, "green tea", where={"metadata.n": {"$gt": 99}})
    assert (found, answered_by) == (["kettle"], {"search", "server"})


def test_the_last_passage_of_a_long_record_is_found(memory):
    memory.add(f"{FILLER}\n\nsilver samovar", id="long")
    assert nearest(memory, "silver samovar") == (["long"], {"search"})


def test_one_records_passages_do_not_crowd_out_anothers(memory):
    memory.add("\n\n".join(["silver samovar " * 50] * 60), id="hog")
    memory.add(f"{FILLER}\n\nsilver samovar polish", id="long")
    response = memory.search("zzz", vector=embed(["silver samovar"])[0], k=2, diversity=0)
    assert set(ids(response)) == {"hog", "long"}


@pytest.mark.parametrize("stall", [lambda n: n.pause(), lambda n: n.hold("STALE")])
def test_writes_that_the_indexes_have_not_seen_are_merged(
    stand_in, memory, searchable, open_memory, stall
):
    memory.add(f"{FILLER}\n\ncopper pan", id="long")
    best(memory)
    stall(stand_in)
    # Each matches what many older records do, so the stale indexes have full answers to give.
    memory.add("green tea", id="new")
    memory.update("kettle", text="green oolong")
    memory.update("long", text=f"{FILLER}\n\nsilver samovar")
    for reader in (memory, open_memory(searchable, settings=SHALLOW)):
        assert nearest(reader, "green tea") == (["new"], {"search"})
        assert nearest(reader, "silver samovar") == (["long"], {"search"})
    text_only = open_memory(searchable, embedder=None, settings=SHALLOW)
    assert best(text_only, "green oolong") == (["kettle"], {"search"})
    assert best(text_only, "blue kettle")[0] == []
    memory.delete("new")
    assert best(memory, "green tea")[0] != ["new"]


def test_indexes_that_are_far_behind_are_set_aside_until_they_catch_up(stand_in, memory):
    stand_in.pause()
    memory.add("silver samovar", id="samovar")
    memory.add_many({"text": "black tea"} for _ in range(shortlists.MOST_UNSEEN))
    assert best(memory, "silver samovar tea") == (["samovar"], {"index"})
    stand_in.resume()
    assert best(memory, "silver samovar tea") == (["samovar"], {"search"})


def test_a_stale_hit_from_another_tenant_is_dropped(stand_in, memory, searchable, database_at):
    assert best(memory)[0] == ["kettle"]
    stand_in.pause()
    moved = {"$set": {"tenant": "ben"}}
    database_at(searchable)[schema.RECORDS].update_one({"id": "kettle"}, moved)
    assert "kettle" not in ids(memory.search("blue kettle"))


def test_a_question_with_more_terms_than_a_query_may_have(memory):
    words = " ".join(f"w{n}" for n in range(1100))
    memory.add(words, id="wordy", vector=embed(["w"])[0])
    assert best(memory, words, vector=embed(["w"])[0]) == (["wordy"], {"search"})
