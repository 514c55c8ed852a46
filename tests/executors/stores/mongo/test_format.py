"""format_1.jsonl holds the commands that restore a store as format 1 wrote it.

Every later release must open that store, so never edit the file.
"""

from pathlib import Path

import pytest
from bson import json_util

from executors.drivers.steps import run
from executors.stores.mongo import schema
from retrieval import Embedder, ModelError, Settings
from tests.executors.stores.mongo.support import ids, paths
from tests.servers.databases import new_database
from tests.toy_models import NEW, makers, store_of

# With this model, every question finds the last passage of record "c".
FROZEN = Embedder("frozen", lambda texts: [[0, 0, 1]] * len(texts))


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
