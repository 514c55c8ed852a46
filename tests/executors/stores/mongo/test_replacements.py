"""How the server follows `replaces`: not at all unless it is used, and then without a scan."""

from retrieval import Settings
from tests.executors.stores.mongo.support import ids, paths
from tests.servers.databases import empty_store

FILLER = 300


def test_replacements_are_found_by_their_index(standalone, open_memory, database_at, commands):
    database = database_at(standalone)
    memory = open_memory(database, embedder=None, settings=Settings(memory_budget=1))
    memory.add_many({"text": "filler"} for _ in range(FILLER))
    memory.add("Leeds", id="0")
    memory.search("Leeds")
    assert "$graphLookup" not in str(commands.sent)
    memory.add_many({"id": str(n + 1), "text": "Porto", "replaces": [str(n)]} for n in range(5))
    memory.search("Leeds")  # which counts the tenant's totals, by a scan
    commands.sent.clear()

    assert memory.search("Leeds", mode="direct").hits[0].id == "5"
    memory.delete("3")

    sent = [each["pipeline"] for each in commands.sent if "pipeline" in each]
    asking = [pipeline for pipeline in sent if "replaces" in str(pipeline[0])]
    assert len(asking) >= 3
    for pipeline in asking:
        command = {"aggregate": "recallplan_records", "pipeline": pipeline, "cursor": {}}
        plan = database.command("explain", command, verbosity="executionStats")
        assert "by_replaced" in str(plan)
        assert max(examined(plan)) < FILLER / 10


def test_a_chain_is_followed_through_mongos(sharded_store, open_memory):
    address = empty_store(sharded_store)
    memory = open_memory(address, embedder=None, settings=Settings(memory_budget=1))
    memory.add("Leeds", id="0")
    memory.add_many({"id": str(n + 1), "text": "Porto", "replaces": [str(n)]} for n in range(2))

    response = memory.search("Leeds", mode="direct")

    assert (ids(response), paths(response)) == (["2", "0"], {"server"})


def examined(plan):
    for name, value in plan.items() if isinstance(plan, dict) else enumerate(plan):
        if name == "totalDocsExamined":
            yield value
        elif isinstance(value, dict | list):
            yield from examined(value)
