"""Async calls leave the loop free. Shown by what runs on its thread, and not by a clock."""

import asyncio
import sqlite3
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime
from functools import cache

import pytest
from pymongo import MongoClient

from executors import Candidate, DeadlineError, aexecute
from retrieval import AsyncMemory, Memory, Settings
from tests.executors.callbacks import planned
from tests.faults.support import TOY

NOW = datetime(2026, 3, 10, tzinfo=UTC)
MOST_CALLS = 5000  # in one turn of the loop; the large cases would make several times as many
LONG_TEXT = "The note went on. " * 3000
LONG_QUESTION = "".join(f"did Bo see the note on the {n} boilers? " for n in range(700))[:20_000]
NOTES = [{"text": f"note {n}", "metadata": {"n": n}} for n in range(1000)]
WIDE = {"metadata.n": {"$in": list(range(5000))}}


@cache
def in_driver(file):
    """Whether `file` is the driver's, whose encoding on the loop is not counted."""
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
        memory = AsyncMemory(store, embedder=TOY, clock=lambda: NOW, model_timeout=60)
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
            "a timeout": lambda: memory.search(LONG_QUESTION, k=1000, timeout=60),
            "a context": lambda: memory.context("note", k=999, where=WIDE, timeout=60),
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


@pytest.mark.parametrize("store", ["mongodb"], indirect=True)
def test_nor_is_one_that_the_server_answers(store):
    async def scenario():
        async with AsyncMemory(store, embedder=TOY, settings=Settings(memory_budget=1)) as memory:
            await memory.add_many(note | {"thread": "t"} for note in NOTES)
            return await profiled(memory.search("note", k=1000, where=WIDE))

    assert asyncio.run(scenario())[0] <= MOST_CALLS


def test_nor_is_what_a_callback_returns():
    notes = [Candidate(id=str(n), text=f"note {n}") for n in range(1000)]

    async def run_pass(asked):
        return notes

    assert asyncio.run(profiled(aexecute(planned("note", k=1000), run_pass)))[0] <= MOST_CALLS


def test_a_timeout_holds_while_the_default_executor_is_taken_up():
    released = threading.Event()

    async def scenario():
        loop = asyncio.get_running_loop()
        loop.set_default_executor(ThreadPoolExecutor(1))
        async with AsyncMemory(":memory:", embedder=None) as memory:
            loop.run_in_executor(None, released.wait)
            try:
                await asyncio.wait_for(memory.search("note", timeout=0.01), 30)
            finally:
                released.set()

    with pytest.raises(DeadlineError):
        asyncio.run(scenario())


def test_a_model_that_hangs_leaves_the_store_its_threads():
    released = threading.Event()
    options = {"embedder": None, "reranker": lambda *_: released.wait(), "model_timeout": 0.05}

    async def scenario():
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1))
        async with AsyncMemory(":memory:", **options) as memory:
            await memory.add("note")
            try:
                return [await asyncio.wait_for(memory.search("note"), 30) for _ in range(2)]
            finally:
                released.set()

    assert [(len(r.hits), bool(r.degraded)) for r in asyncio.run(scenario())] == [(1, True)] * 2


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
