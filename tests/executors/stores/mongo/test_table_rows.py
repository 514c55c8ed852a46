"""An append of table rows is whole or absent, whatever befalls its writer on a standalone."""

from contextlib import suppress
from itertools import cycle

import pytest

from executors.drivers.steps import run
from executors.stores.mongo import publishing, table_rows
from executors.stores.mongo.schema import RECORDS, ROWS, TENANTS
from retrieval import ModelError, StoreError
from retrieval.memory import operations_of
from retrieval.runs import Tables
from tests.executors.stores.mongo.traces import before_first, holding
from tests.table_rows import ASKED, message, oracle_call
from tests.toy_models import NEW, OLD, store_of

SAID = [message(f"wheat {n}") for n in range(3)]
WRITES = ("insert", "update", "delete", "findAndModify")
READERS = [
    lambda memory: len(memory.tables.read("messages")),
    lambda memory: len(memory.search("wheat").hits),
    lambda memory: memory.count(),
    lambda memory: len(memory.records()),
]


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(table_rows, "_BATCH_ROWS", 2)
    monkeypatch.setattr(publishing, "_PAGE", 2)


@pytest.fixture
def other(standalone, open_memory):
    return open_memory(standalone, embedder=None)


@pytest.fixture
def writer(standalone, database_at, open_memory):
    return open_memory(database_at(standalone), embedder=None)


def killed_append(memory, commands, writes):
    """Drive an append until it has sent so many writes, and drop it as a kill would."""
    steps = Tables.append.__wrapped__(Tables(operations_of(memory)), "messages", SAID, id="once")
    commands.sent.clear()
    result = None
    try:
        while sum(name in WRITES for name in commands.names) < writes:
            result = steps.send(result).function()
    except StopIteration:
        return False
    with suppress(RuntimeError):  # a clean-up wanted to take a step
        steps.close()
    return True


def test_a_writer_killed_after_any_write_leaves_all_or_none(writer, other, commands):
    """The records are half written for five writes in a row, so each reader meets that first."""
    outcomes = set()
    for writes, first in enumerate(cycle(READERS), 1):
        was_killed = killed_append(writer.for_tenant(f"{writes}"), commands, writes)
        survivor = other.for_tenant(f"{writes}")
        assert first(survivor) in (0, 3)
        (whole,) = {read(survivor) for read in READERS}
        assert survivor.tables.append("messages", SAID, id="once") == 3 - whole
        assert (survivor.tables.runs(), survivor.count()) == ({"default": {"messages": 3}}, 3)
        outcomes.add((was_killed, whole))
        if not was_killed:
            break
    assert outcomes == {(True, 0), (True, 3), (False, 3)}


def test_an_abandoned_append_is_erased(writer, other, commands, standalone, database_at):
    database = database_at(standalone)
    killed_append(writer, commands, 2)
    assert (holding(database, "wheat"), run(store_of(other).rows_by_tenant())) == ([ROWS], {})
    long_ago = {"appends.open.0.since": database.command("hello")["localTime"].replace(year=2000)}
    database[TENANTS].update_one({}, {"$set": long_ago})
    assert other.tables.delete_run("default") == 0
    assert holding(database, "wheat") == []


def test_a_drop_during_an_append_fails_it_and_leaves_nothing(
    writer, other, commands, standalone, database_at
):
    database = database_at(standalone)
    before_first(commands, "insert", ROWS, other.drop_tenant)
    with pytest.raises(StoreError, match="no row was stored, because the tenant was dropped"):
        writer.tables.append("messages", SAID)
    assert holding(database, "default") == []


def test_a_slow_writer_does_not_bring_back_a_forgotten_message(
    writer, other, commands, standalone, database_at
):
    database = database_at(standalone)
    before_first(commands, "update", RECORDS, lambda: other.delete(where={"text": "wheat 0"}))
    writer.tables.append("messages", SAID)
    assert {read(other) for read in READERS} == {2}
    assert holding(database, "wheat 0") == []


def test_an_append_is_refused_whole_if_the_model_changes_under_it(
    standalone, database_at, open_memory, commands
):
    writer = open_memory(database_at(standalone), embedder=OLD)
    other = open_memory(standalone, embedder=OLD)
    before_first(commands, "insert", ROWS, lambda: other.reembed(NEW))
    with pytest.raises(ModelError):
        writer.tables.append("messages", SAID)
    assert holding(database_at(standalone), "wheat") == []


def test_a_page_and_a_recorded_call_examine_few_documents(other, standalone, database_at):
    database = database_at(standalone)
    other.tables.append("oracle_calls", [oracle_call("0", engine=f"{n}") for n in range(40)])
    cursor = other.tables.read("oracle_calls", limit=30).next_cursor
    database.command("profile", 2)
    try:
        assert other.tables.find_call(**ASKED | {"engine": "39"})
        assert len(other.tables.read("oracle_calls", limit=2, cursor=cursor)) == 2
    finally:
        database.command("profile", 0)
        profile = list(database["system.profile"].find({"command.aggregate": ROWS}))
        database.drop_collection("system.profile")
    assert [each["docsExamined"] for each in profile] == [1, 3]
