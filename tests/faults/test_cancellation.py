"""Once a cancellation has been delivered, no task is left, no lock held, and nothing written."""

import asyncio
import itertools
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from retrieval import AsyncMemory, Embedder, Memory
from tests.executors.drivers.support import Gate, cancel
from tests.faults.support import embed, stored


async def workers_finish():
    loop = asyncio.get_running_loop()
    workers, loop._default_executor = loop._default_executor, None
    await loop.run_in_executor(None, workers.shutdown)


def test_no_batch_is_embedded_or_written_after_the_one_that_was_running(store):
    gate, batches = Gate(), []

    def slow(texts):
        batches.append(len(texts))
        gate.hold()
        return embed(texts)

    async def scenario():
        async with AsyncMemory(store, embedder=Embedder("toy", slow)) as memory:
            records = [{"text": f"note {n}"} for n in range(600)]
            await cancel(await gate.holding(memory.add_many(records)))
            gate.opened.set()
            await workers_finish()
            return await memory.count()

    assert (asyncio.run(scenario()), batches) == (0, [256])


def test_the_callers_records_are_not_read_to_their_end(path):
    gate, numbers = Gate(), itertools.count()

    def records():
        gate.hold()
        yield from ({"text": "note"} for _ in itertools.islice(numbers, 50_000))

    async def scenario():
        async with AsyncMemory(path, embedder=None) as memory:
            await cancel(await gate.holding(memory.add_many(records())))
            gate.opened.set()

    asyncio.run(scenario())  # which waits for the workers

    assert next(numbers) <= 2000


@pytest.mark.parametrize("timeout", [None, 60])
def test_a_search_leaves_no_task_and_no_lock(store, timeout):
    gate = Gate()
    model = Embedder("toy", embed, lambda texts: gate.hold() or embed(texts))

    async def scenario():
        async with AsyncMemory(store, embedder=model) as memory:
            await memory.add("note", id="a")
            await cancel(await gate.holding(memory.search("note", timeout=timeout)))
            left = [task for task in asyncio.all_tasks() if task.get_coro().__name__ == "arun"]
            gate.opened.set()
            return left, (await asyncio.wait_for(memory.search("note"), 30)).hits[0].id

    assert asyncio.run(scenario()) == ([], "a")


@pytest.mark.parametrize(
    "write",
    [
        lambda memory: memory.add("note new"),
        lambda memory: memory.update("a", text="note changed"),
        lambda memory: memory.delete("a"),
        lambda memory: memory.drop_tenant(),
    ],
    ids=["add", "update", "delete", "drop_tenant"],
)
@pytest.mark.parametrize("freed", [False, True], ids=["still locked", "freed at once"])
def test_a_write_that_waits_for_another_process_never_happens(path, write, freed, monkeypatch):
    gate = Gate()
    monkeypatch.setattr("time.sleep", lambda seconds: gate.hold())  # between its attempts

    async def scenario():
        async with AsyncMemory(path, embedder=None) as memory:
            await memory.add("note", id="a")
            with closing(sqlite3.connect(path)) as rival:
                rival.execute("BEGIN IMMEDIATE")
                await cancel(await gate.holding(write(memory)))
                if freed:
                    rival.rollback()
                gate.opened.set()
                await asyncio.wait_for(workers_finish(), 30)

    asyncio.run(scenario())

    with Memory(path, embedder=None) as memory:
        assert stored(memory) == {"a": "note"}


def test_a_write_under_way_is_rolled_back_and_those_behind_it_never_begin(path, monkeypatch):
    gate = Gate()
    # The tenant's first write draws its epoch, after its records and before its commit.
    epoch = lambda size: gate.hold() or "epoch"  # noqa: E731

    async def scenario():
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(2))
        async with AsyncMemory(path, embedder=None) as memory:
            monkeypatch.setattr("secrets.token_hex", epoch)
            first = await gate.holding(memory.add("note", id="a"))
            # One waits for the connection, and the other for a thread.
            behind = [asyncio.create_task(memory.add("note", id=id)) for id in "bc"]
            await asyncio.sleep(0.05)
            for task in (*behind, first):
                await cancel(task)
            gate.opened.set()
            await workers_finish()
            await memory.add("note", id="later")
            return [record.id for record in await memory.records()]

    assert asyncio.run(scenario()) == ["later"]


@pytest.mark.parametrize("store", ["sqlite", "mongodb", "replica_set"], indirect=True)
def test_cancelling_at_each_turn_of_the_loop_leaves_a_memory_that_works(store):
    async def work(memory, id):
        await memory.add("note", id=id)
        await memory.search("note")
        await memory.delete(id)

    async def scenario():
        async with AsyncMemory(store, embedder=None) as memory:
            for turns in range(0, 120, 3):
                task = asyncio.create_task(work(memory, str(turns)))
                for _ in range(turns):
                    await asyncio.sleep(0.0001 * (turns % 2))
                task.cancel()
                await asyncio.wait([task])
                assert task.cancelled() or task.result() is None
            await asyncio.wait_for(work(memory, "last"), 30)
            hits = (await memory.search("note", k=100)).hits
            return {hit.id for hit in hits}, {record.id for record in await memory.records()}

    searched, listed = asyncio.run(scenario())

    assert searched == listed
