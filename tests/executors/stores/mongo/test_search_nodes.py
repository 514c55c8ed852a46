"""The search-node path. Tests that take `stand_in` need its controls, and skip on a real one."""

import time

import pytest

from executors.stores.mongo import pipelines, progress, schema
from executors.stores.mongo.search import indexes, lag
from tests.executors.stores.mongo.support import (
    FILLER,
    ON_NODES,
    TOO_LARGE,
    best,
    embed,
    ids,
    nearest,
    paths,
    stocked,
)


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(indexes, "RECHECK_SECONDS", 0)


@pytest.fixture
def memory(searchable, open_memory):
    """With its indexes, which its first search creates."""
    memory = stocked(open_memory(searchable, settings=ON_NODES))
    assert best(memory) == (["kettle"], {"search"})
    return memory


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
    reader = open_memory(searchable, settings=TOO_LARGE)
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
    for reader in (memory, open_memory(searchable, settings=ON_NODES)):
        assert nearest(reader, "green tea") == (["new"], {"search"})
        assert nearest(reader, "silver samovar") == (["long"], {"search"})
    text_only = open_memory(searchable, embedder=None, settings=ON_NODES)
    assert best(text_only, "green oolong") == (["kettle"], {"search"})
    assert best(text_only, "blue kettle")[0] == []
    memory.delete("new")
    assert best(memory, "green tea")[0] != ["new"]


def test_indexes_that_are_far_behind_are_set_aside_until_they_catch_up(stand_in, memory):
    stand_in.pause()
    memory.add("silver samovar", id="samovar")
    memory.add_many({"text": "black tea"} for _ in range(lag.MOST_UNSEEN))
    assert best(memory, "silver samovar tea") == (["samovar"], {"index"})
    stand_in.resume()
    assert best(memory, "silver samovar tea") == (["samovar"], {"search"})


def test_a_recent_write_is_found_whichever_node_answers(
    stand_in, memory, searchable, open_memory, monkeypatch
):
    text_only = open_memory(searchable, embedder=None, settings=ON_NODES)
    memory.add(f"{FILLER}\n\ncopper pan", id="long")
    best(memory)
    stand_in.pause(node=1)
    now = time.time_ns()  # only the writes after this are recent
    for module in (lag, pipelines):
        monkeypatch.setattr(module, "first_recent_revision", lambda: now)
    memory.add("green tea", id="new")
    memory.update("long", text=f"{FILLER}\n\nsilver samovar")
    memory.add_many({"text": "black coffee"} for _ in range(lag.MOST_UNSEEN))
    for reader in (memory, open_memory(searchable, settings=ON_NODES)):
        for node in (0, 1):  # the first has every write
            stand_in.spread(node)
            assert nearest(reader, "green tea") == (["new"], {"search"})
            assert nearest(reader, "silver samovar") == (["long"], {"search"})
            by_words = text_only.search("green tea", k=4, mode="direct")
            assert (ids(by_words)[0], paths(by_words)) == ("new", {"search"})


def test_the_server_ranks_only_the_hits_and_the_recent_writes(
    stand_in, memory, searchable, database_at, monkeypatch
):
    def most_examined():
        # A plan cached for mostly recent writes scans the tenant, until that costs ten times more.
        database.command("planCacheClear", schema.RECORDS)
        database.command("profile", 2)
        assert nearest(memory, "blue kettle") == (["kettle"], {"search"})
        database.command("profile", 0)
        ranking = database.system.profile.find({"command.pipeline.$set.score": {"$exists": True}})
        most = max(each["docsExamined"] for each in ranking)
        database.system.profile.drop()
        return most

    database = database_at(searchable)
    monkeypatch.setattr(progress, "GRACE_SECONDS", 60)
    memory.add_many({"text": "black coffee"} for _ in range(200))
    assert most_examined() > 200
    monkeypatch.setattr(progress, "GRACE_SECONDS", 0)
    assert most_examined() < 40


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
