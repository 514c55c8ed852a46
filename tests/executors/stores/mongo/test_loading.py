"""A tenant that takes longer to load than any one search will wait."""

import asyncio

from pymongo import AsyncMongoClient

from executors.stores.mongo import reader
from retrieval import AsyncMemory


def test_each_search_carries_the_load_on_and_no_write_is_missed(
    standalone, open_memory, commands, monkeypatch
):
    monkeypatch.setattr(reader, "_PAGE", 3)
    writer = open_memory(standalone, embedder=None)
    writer.add_many({"id": f"{n:02}", "text": "entry"} for n in range(1, 11))

    async def impatient(memory):
        """Search, and cancel the search when it asks for a second page."""
        task, pages = asyncio.create_task(memory.search("entry", k=50)), []

        def count(command):
            pages.extend(each for each in command.get("pipeline", ()) if each == {"$limit": 3})
            if len(pages) == 2:
                task.cancel()

        commands.before = count
        await asyncio.wait([task])
        return None if task.cancelled() else {hit.id: hit.text for hit in task.result().hits}

    async def scenario():
        async with AsyncMongoClient(standalone, event_listeners=[commands]) as client:
            memory = AsyncMemory(client.get_default_database(), embedder=None)
            assert await impatient(memory) is None
            for id in ("00", "01", "09"):  # on both sides of what has been read
                writer.add("entry changed", id=id)
            writer.delete(where={"id": {"$in": ["02", "08"]}})
            return [await impatient(memory) for _ in range(4)]

    answers = [each for each in asyncio.run(scenario()) if each is not None]

    assert answers[:1] == [{record.id: record.text for record in writer.records()}]
