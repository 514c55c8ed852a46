"""Async calls leave the loop free. Shown by what runs on its thread, and not by a clock."""

import asyncio
import sqlite3
import sys
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime
from functools import cache

import pytest
from pymongo import MongoClient

from retrieval import AsyncMemory, Memory
from tests.faults.support import TOY

NOW = datetime(2026, 3, 10, tzinfo=UTC)
MOST_CALLS = 5000  # in one turn of the loop; the large cases would make several times as many
LONG_TEXT = "The note went on. " * 3000
LONG_QUESTION = "".join(f"did Bo see the note on the {n} boilers? " for n in range(700))[:20_000]
NOTES = [{"text": f"note {n}", "metadata": {"n": n}} for n in range(1000)]
WIDE = {"metadata.n": {"$in": list(range(5000))}}


@cache
def in_driver(file):
    """An async driver does its encoding on the loop."""
    return "pymongo" in file or "bson" in file


async def profiled(awaitable):
    """The most calls that the loop's thread made in one turn, and the built-ins among them."""
    calls, builtins, turn = Counter(), set(), 0

    def count(frame, event, function):
        nonlocal turn
        turn += event == "call" and frame.f_code.co_name == "_run_once"
        calls[turn] += event.endswith("call") and not in_driver(frame.f_code.co_filename)
        if event == "c_call":
            builtins.add(function.__qualname__)

    sys.setprofile(count)
    try:
        await awaitable
    finally:
        sys.setprofile(None)
    return max(calls.values()), builtins


def test_no_large_input_is_worked_on_by_the_loops_thread(store):
    async def scenario():
        memory = AsyncMemory(store, embedder=TOY, clock=lambda: NOW)
        cases = {
            "open": memory.__aenter__,
            "add a long text": lambda: memory.add(LONG_TEXT, id="long"),
            "add much metadata": lambda: memory.add("note", metadata={"n": list(range(5000))}),
            "update": lambda: memory.update("long", text=LONG_TEXT + "."),
            "add_many": lambda: memory.add_many(NOTES),
            "first search": lambda: memory.search("what went on"),
            "a large k": lambda: memory.search("note", k=1000),
            "plan": lambda: memory.plan(LONG_QUESTION),
            "a long question": lambda: memory.search(LONG_QUESTION),
            "search_many": lambda: memory.search_many([LONG_QUESTION], k=3),
            "a wide filter": lambda: memory.search("note", where=WIDE),
            "records": lambda: memory.records(where=WIDE),
            "count": lambda: memory.count(where=WIDE),
            "delete": lambda: memory.delete(where=WIDE),
            "close": memory.close,
        }
        return {name: await profiled(case()) for name, case in cases.items()}

    profiles = asyncio.run(scenario())

    assert {name: calls for name, (calls, _) in profiles.items() if calls > MOST_CALLS} == {}
    used = set().union(*(builtins for _, builtins in profiles.values()))
    assert used.isdisjoint({"connect", "Connection.execute", "Connection.close", "sleep"})


def test_the_loop_and_readers_go_on_while_a_write_waits_for_another_process(path):
    async def scenario():
        async with AsyncMemory(path, embedder=None) as memory:
            await memory.add("note")
            with closing(sqlite3.connect(path)) as rival:
                rival.execute("BEGIN IMMEDIATE")
                write = asyncio.create_task(memory.add("note"))
                for _ in range(20):
                    assert len((await memory.search("note")).hits) == 1
                assert not write.done()
            await write
            return await memory.count()

    assert asyncio.run(scenario()) == 2


@pytest.mark.parametrize("store", ["mongodb"], indirect=True)
@pytest.mark.parametrize("own_client", [False, True], ids=["address", "blocking client"])
def test_the_loop_goes_on_while_the_server_is_stuck(store, own_client):
    async def scenario(client):
        location = client.get_default_database() if own_client else store
        async with AsyncMemory(location, embedder=None) as memory:
            client.admin.command("fsync", lock=True)
            try:
                write = asyncio.create_task(memory.add("note"))
                while not client.admin.command("currentOp", waitingForLock=True)["inprog"]:
                    await asyncio.sleep(0.01)
                assert not write.done()
            finally:
                client.admin.command("fsyncUnlock")
            return await write

    with MongoClient(store, socketTimeoutMS=30_000) as client:
        id = asyncio.run(scenario(client))
    with Memory(store, embedder=None) as memory:
        assert memory.get(id).text == "note"
