"""format_1.jsonl holds the commands that restore a store as format 1 wrote it.

Every later release must open that store, so never edit the file.
"""

import json
from pathlib import Path

import pytest
from bson import json_util

from executors.drivers.steps import run
from executors.stores.mongo import schema
from executors.stores.mongo.tags import tags_of
from retrieval import Embedder, ModelError, Settings, StoreError
from retrieval.embedding.identity import PROBE
from tests.executors.stores.mongo.support import failing, ids, mirrored, paths, with_options
from tests.executors.stores.mongo.traces import holding
from tests.servers.databases import new_database
from tests.toy_models import NEW, makers, store_of

# With this model, every question finds the last passage of record "c".
FROZEN = Embedder("frozen", lambda texts: [[1, 0, 0] if t == PROBE else [0, 0, 1] for t in texts])
LARGE = {"url": "x" * 1500}


@pytest.fixture
def restore(request, stack, database_at):
    def restore(server):
        address = stack.enter_context(new_database(request.getfixturevalue(server)))
        database = database_at(address)
        for line in Path(__file__).with_name("format_1.jsonl").read_text().splitlines():
            assert "writeErrors" not in database.command(json_util.loads(line))
        return database

    return restore


@pytest.mark.parametrize(
    ("server", "budget", "path"),
    [("mongod", 1 << 30, "index"), ("mongod", 1, "server"), ("search_server", 1, "search")],
)
def test_format_1_opens_whole_and_is_searched(restore, open_memory, server, budget, path):
    database, options = (
        restore(server),
        {"tenant": "ana", "settings": Settings(memory_budget=budget)},
    )
    memory = open_memory(database, embedder=FROZEN, **options)
    text_only = open_memory(database, embedder=None, **options)

    assert memory.get("a").to_dict() == {
        "id": "a",
        "text": "We picked Postgres",
        "time": "2026-03-09T10:00:00.123000+00:00",
        "actor": "Bo",
        "thread": "standup",
        "title": "Storage",
        "kind": "fact",
        "key": "database",
        "source": "notes.md",
        "metadata": {"tags": ["db"], "size": {"gb": 2.5}, "live": True},
    }
    assert run(store_of(memory).read_state("ana", "notes"))["n"].value == {"count": 1}
    where = {"metadata.tags": "db", "metadata.size.gb": {"$gt": 2}, "metadata.live": True}
    assert [record.id for record in memory.records(where=where)] == ["a"]
    response = memory.search("unrelated", mode="direct")
    assert (ids(response)[0], paths(response)) == ("c", {path})
    assert "samovar" in response.hits[0].passage
    assert ids(memory.search("unrelated", vector=[0, 1, 0]))[0] == "b"
    assert ids(text_only.search("postgres"))[0] == "a"
    assert text_only.for_tenant("ben").search("postgres").hits[0].text == "Postgres is down"


def test_format_1_keeps_its_model_and_can_be_changed(restore, open_memory):
    database = restore("mongod")
    with pytest.raises(ModelError, match=r"'frozen'.*'new'"):
        open_memory(database, embedder=NEW)
    memory = open_memory(database, tenant="ana", embedder=FROZEN)

    memory.add("Dinner", id="b")
    assert memory.reembed(NEW) == memory.count() + 1 == 4

    assert makers(memory) == {"new"}
    assert database[schema.PASSAGES].count_documents({}) == 1


def format_of(database):
    indexes = database[schema.RECORDS].index_information()
    return database[schema.SETTINGS].find_one("format")["version"], "by_replaced" in indexes


def marks(memory):
    return [(hit.id, hit.superseded) for hit in memory.search("postgres").hits]


@pytest.mark.parametrize("budget", [1 << 30, 1])
def test_the_first_write_upgrades_format_1_under_a_reader(restore, open_memory, budget):
    database, options = restore("mongod"), {"tenant": "ana", "embedder": None}
    reader = open_memory(database, settings=Settings(memory_budget=budget), **options)
    before = list(database[schema.RECORDS].find())
    assert (("a", False) in marks(reader), format_of(database)) == (True, (1, False))

    open_memory(database, **options).add("Went over to MySQL", id="new", replaces=["a"])

    assert (marks(reader)[:2], format_of(database)) == ([("new", False), ("a", True)], (2, True))
    assert list(database[schema.RECORDS].find({"id": {"$ne": "new"}})) == before


@pytest.mark.parametrize("fields", [{"visibility": "private"}, {"expires": "2999-01-01"}])
def test_format_1_cannot_read_a_record_that_it_would_wrongly_show(
    standalone, database_at, open_memory, fields
):
    def read_as_format_1():
        return int(database_at(standalone)[schema.RECORDS].find_one()["revision"])

    memory = open_memory(standalone)
    memory.add("blue kettle", id="a")
    assert read_as_format_1()

    memory.update("a", **fields)
    with pytest.raises(TypeError):
        read_as_format_1()

    memory.update("a", visibility="public", expires=None)
    assert read_as_format_1()


def add_what_format_1_left(database):
    """A deleted id, a removed state row, and a passage with all of its record's tags."""
    database[schema.TENANTS].update_one(
        {"_id": "ana"}, {"$push": {"log": "erased id"}, "$inc": {"version": 1}}
    )
    removed = {"_id": "erased row", "name": "erased row", "value": None}
    database[schema.STATE].insert_one(database[schema.STATE].find_one() | removed)
    tags = {"tags": tags_of(LARGE)}
    database[schema.PASSAGES].update_one({"id": "c"}, {"$set": tags})
    metadata = {"metadata": json.dumps(LARGE)}
    database[schema.RECORDS].update_one({"id": "c"}, {"$set": tags | metadata})


@pytest.mark.parametrize("server", ["mongod", "search_server"])
def test_a_late_write_of_format_1_is_seen_and_then_the_log_is_followed_again(
    restore, open_memory, commands, server
):
    database, options = restore(server), {"tenant": "ana", "embedder": None}
    writer, reader = open_memory(database, **options), open_memory(database, **options)
    writer.add_many({"id": f"entry {n}", "text": "entry"} for n in range(5))
    assert "entry 0" in mirrored(reader)
    database[schema.RECORDS].delete_one({"id": "entry 0"})
    database[schema.TENANTS].update_one(
        {"_id": "ana"}, {"$push": {"log": "entry 0"}, "$inc": {"version": 1}}
    )

    writer.delete("entry 1")
    # With a log that lacks this deletion, a reader of format 1 would miss it.
    assert "log" not in database[schema.TENANTS].find_one("ana")
    assert not mirrored(reader).keys() & {"entry 0", "entry 1"}

    writer.add("entry", id="last")
    commands.sent.clear()
    assert "last" in mirrored(reader)
    (fetch,) = (each for each in commands.sent if each.get("aggregate") == schema.RECORDS)
    assert fetch["pipeline"][0]["$match"]["id"] == {"$in": ["last"]}


def test_passages_of_format_1_are_filtered_by_their_whole_tags(restore, open_memory):
    add_what_format_1_left(database := restore("search_server"))
    memory = open_memory(
        database, tenant="ana", embedder=FROZEN, settings=Settings(memory_budget=1)
    )
    response = memory.search("unrelated", where={"metadata.url": LARGE["url"]}, mode="direct")
    assert (ids(response), paths(response)) == (["c"], {"search"})


def test_an_upgrade_that_is_cut_off_at_any_step_is_finished_later(restore, open_memory, mongod):
    add_what_format_1_left(database := restore("mongod"))
    address = with_options(mongod.uri(database.name), appName="upgrading")
    memory = open_memory(address, tenant="ana", embedder=None)
    before, vectors = memory.records(), database[schema.PASSAGES].distinct("vector")
    steps = ["createIndexes", "update", "delete", "findAndModify"]

    # Four collections' indexes, the heads, the state, five to write a record, and the marker.
    for done in range(12):
        cut = failing(address, "upgrading", steps, {"skip": done}, closeConnection=True)
        with cut, pytest.raises(StoreError):
            memory.add("Went over to MySQL", replaces=["a"])
        assert (format_of(database)[0], memory.records()) == (1, before)

    memory.add("Went over to MySQL", replaces=["a"])
    assert (format_of(database), memory.count()) == ((2, True), 4)
    assert (holding(database, "erased"), holding(database, LARGE["url"])) == ([], [schema.RECORDS])
    assert database[schema.PASSAGES].distinct("vector") == vectors
