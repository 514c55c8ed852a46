"""Every driver and deployment meets every operation of the `Store` protocol."""

from executors.stores.base import Store, TimeOrder
from planner.filters import Filter
from tests.toy_models import NEW, OLD, by_meaning, finish, makers, store_of

OPERATIONS = {name for name in vars(Store) if not name.startswith("_")}


def record_calls(store, monkeypatch):
    """Returns a set that gains the name of each operation when the store is asked for it."""
    called = set()

    def recording(name, operation):
        def record(*args, **kwargs):
            called.add(name)
            return operation(*args, **kwargs)

        return record

    for name in OPERATIONS:
        monkeypatch.setattr(store, name, recording(name, getattr(store, name)))
    return called


def test_a_tenant_from_its_first_write_to_its_removal(connect, monkeypatch):
    memory = connect(embedder=OLD)
    store, other = store_of(memory), memory.for_tenant("other")
    called = record_calls(store, monkeypatch)
    texts = {"a": "blue kettle", "b": "green tea", "c": "red door", "d": "grey mouse"}

    memory.add_many({"id": id, "text": text, "key": "thing"} for id, text in texts.items())
    other.add("black cat", id="a")
    finish(memory, store.open())  # opening again changes nothing
    assert finish(memory, store.tenants()) == {"default": 4, "other": 1}
    assert by_meaning(other, "black cat") == "a"

    memory.update("b", text="black coffee", key=None, metadata={"n": 1})
    assert memory.get("b").text == "black coffee"
    assert memory.count(where={"metadata.n": 1}) == 1
    assert [record.id for record in memory.history("thing")] == ["a", "c", "d"]
    assert [record.id for record in memory.records(after="a", limit=2)] == ["b", "c"]
    newest = finish(memory, store.select_by_time("default", Filter(), TimeOrder(False), 2))
    assert [row.id for row in newest] == ["d", "c"]

    memory.working_set.pin("a", "b")
    memory.working_set.pin("a", "b")  # finds nothing to do, so it confirms the first
    assert finish(memory, store.namespaces("default")) == ["working_set"]
    assert memory.delete(where={"key": "thing"}) == 3
    assert [record.id for record in memory.working_set.records()] == ["b"]

    assert memory.reembed(NEW) == 2
    assert (makers(memory), by_meaning(memory, "black coffee")) == ({"new"}, "b")

    memory.tables.append("holdings", [{"tick": 1, "agent_id": "a", "token_id": "t", "quantity": 2}])
    assert finish(memory, store.rows_by_tenant()) == {"default": 1}

    assert memory.drop_tenant() == 1
    assert memory.tables.runs() == {}
    assert (memory.search("coffee").hits, memory.working_set.records()) == ((), [])
    assert other.get("a").text == "black cat"

    memory.close()
    assert called == OPERATIONS
