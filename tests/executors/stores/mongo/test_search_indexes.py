"""When search indexes are created, and what answers while they cannot be."""

from dataclasses import replace

import pytest

from executors.stores.mongo import schema
from executors.stores.mongo.search import indexes
from retrieval import InputError, Settings
from tests.executors.stores.mongo.support import (
    DIMENSIONS,
    FILLER,
    ON_NODES,
    TOO_LARGE,
    best,
    nearest,
    stocked,
)


@pytest.fixture
def database(searchable, database_at):
    return database_at(searchable)


def names(database):
    collections = (database[schema.RECORDS], database[schema.PASSAGES])
    listed = (index for each in collections for index in each.list_search_indexes())
    return {index["name"].removeprefix("recallplan_") for index in listed}


@pytest.mark.parametrize(
    ("settings", "path"), [(None, "index"), (replace(TOO_LARGE, search_nodes="never"), "server")]
)
def test_a_tenant_that_fits_or_opts_out_never_reaches_the_nodes(
    stand_in, searchable, open_memory, settings, path
):
    memory = stocked(open_memory(searchable, settings=settings))
    memory.add(FILLER)
    assert best(memory) == (["kettle"], {path})
    assert stand_in.requests == []


def test_a_use_of_search_nodes_that_does_not_exist_is_refused():
    with pytest.raises(InputError, match='search_nodes must be "auto", "always" or "never"'):
        Settings(search_nodes=False)


def test_each_index_is_created_when_a_tenant_first_needs_it(database, open_memory):
    settings = Settings(memory_budget=100_000)
    text_only = open_memory(database, embedder=None, settings=settings)
    small = text_only.for_tenant("small")
    small.add("blue kettle", id="kettle")
    assert (best(small)[1], names(database)) == ({"index"}, set())

    text_only.add_many({"text": f"blue cup {n}"} for n in range(500))
    assert (best(text_only)[1], names(database)) == ({"search"}, {"words"})
    memory = open_memory(database, settings=settings)
    memory.add("blue kettle")
    assert (best(memory)[1], names(database)) == ({"search"}, {"words", "vectors"})
    memory.add(FILLER)
    assert (best(memory)[1], names(database)) == ({"search"}, {"words", "vectors", "later_vectors"})
    assert best(small)[1] == {"index"}


def test_the_indexes_of_a_format_1_release_are_used_as_they_are(database, commands, open_memory):
    memory = stocked(open_memory(database, settings=ON_NODES))
    memory.add(f"{FILLER}\n\nsilver samovar", id="long")
    labels = ("tenant", "id", "actor", "thread", "kind", "key", "tags")
    fields = {name: {"type": "token"} for name in labels} | {
        "time": {"type": "date"},
        "sequence": {"type": "number"},
        "terms": {"type": "string", "analyzer": "lucene.whitespace"},
    }
    words = {"mappings": {"dynamic": False, "fields": fields}}
    database[schema.RECORDS].create_search_index({"name": "recallplan_words", "definition": words})
    vector = {"type": "vector", "path": "vector", "numDimensions": DIMENSIONS}
    filters = [{"type": "filter", "path": name} for name in (*labels, "time", "sequence")]
    definition = {"fields": [vector | {"similarity": "cosine"}, *filters]}
    for collection, name in [(schema.RECORDS, "vectors"), (schema.PASSAGES, "later_vectors")]:
        model = {"name": f"recallplan_{name}", "type": "vectorSearch", "definition": definition}
        database[collection].create_search_index(model)
    commands.sent.clear()

    assert nearest(memory, "silver samovar") == (["long"], {"search"})
    assert best(memory, where={"actor": "Bo", "metadata.room": "hall"}) == (["kettle"], {"search"})
    assert set(commands.names) == {"find", "aggregate"}

    hidden = {"text": f"blue kettle {FILLER}\n\nsilver samovar", "visibility": "private"}
    memory.as_viewer("ben").add_many([hidden] * 40)
    assert nearest(memory.as_viewer("ana"), "silver samovar") == (["long"], {"search"})
    assert best(memory.as_viewer("ana")) == (["kettle"], {"search"})


def test_a_warm_search_asks_each_index_once(database, commands, open_memory):
    memory = stocked(open_memory(database, settings=ON_NODES))
    best(memory)
    commands.sent.clear()
    best(memory)
    stages = [next(iter(each["pipeline"][0])) for each in commands.sent if "pipeline" in each]
    assert (stages.count("$search"), stages.count("$vectorSearch")) == (1, 1)
    assert "$listSearchIndexes" not in stages


@pytest.mark.parametrize("status", ["PENDING", "BUILDING", "FAILED"])
def test_a_new_store_works_until_its_indexes_do(
    searchable, stand_in, open_memory, monkeypatch, status
):
    monkeypatch.setattr(indexes, "RECHECK_SECONDS", 0)
    stand_in.hold(status)
    memory = open_memory(searchable, settings=ON_NODES)
    memory.add("blue kettle", id="kettle")
    assert best(memory) == (["kettle"], {"index"})
    stand_in.release()
    assert best(memory) == (["kettle"], {"search"})


@pytest.mark.parametrize(
    ("cap", "settings", "answered_by"),
    [(0, TOO_LARGE, {"server"}), (1, TOO_LARGE, {"search", "server"}), (1, ON_NODES, {"index"})],
)
def test_a_cluster_at_its_cap_is_asked_once_and_another_path_answers(
    stand_in, database, open_memory, monkeypatch, caplog, cap, settings, answered_by
):
    monkeypatch.setattr(indexes, "RECHECK_SECONDS", 0)
    stand_in.cap_indexes(cap)
    memory = stocked(open_memory(database, settings=settings))
    for _ in range(2):
        assert best(memory) == (["kettle"], answered_by)
    assert caplog.text.count("cannot create the search index recallplan_words") == 1
    assert "maximum number" in caplog.text

    stand_in.reset()
    best(open_memory(database, settings=settings))
    assert best(memory) == (["kettle"], {"search"})


def test_an_index_that_was_dropped_is_created_again(stand_in, database, open_memory):
    memory = stocked(open_memory(database, settings=ON_NODES))
    best(memory)
    stand_in.drop_indexes(database.name)
    for _ in range(2):
        memory.add("black coffee")
        assert best(memory)[0] == ["kettle"]
    assert names(database) == {"words", "vectors"}
