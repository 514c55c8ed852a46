"""A writer is killed at random points, and what it had acknowledged is all there."""

import itertools
import random
import time
from contextlib import suppress

from pymongo import MongoClient

from retrieval import Memory
from tests.executors.stores.mongo.support import with_options
from tests.faults.support import PROCESSES, TOY, found, stored

KILLS = 50
IDS = [f"r{n}" for n in range(12)]


def write_for_ever(store, seed, pipe):
    """Before each write, send the new text of each id (None to delete). After it, send "done"."""
    chance = random.Random(seed)
    pipe.send("opening")
    memory = Memory(store, embedder=TOY)
    for number in itertools.count():
        id, *others = ids = chance.sample(IDS, 5)
        text = f"note {seed}x{number}" + ", and so on" * chance.choice([0, 0, 250])  # 3 passages
        fields = {"text": text, "metadata": {"text": text}}
        action = chance.choice(["add", "add_many", "update", "delete", "delete_many"])
        if action == "add_many":
            pipe.send(dict.fromkeys(ids, text))
            memory.add_many({"id": each, **fields} for each in ids)
        elif action == "delete_many":
            pipe.send(dict.fromkeys(others))
            memory.delete(where={"id": {"$in": others}})
        elif action == "delete":
            pipe.send({id: None})
            memory.delete(id)
        else:
            write = memory.update if action == "update" and memory.get(id) else memory.add
            pipe.send({id: text})
            write(id=id, **fields)
        pipe.send("done")


def messages_of_a_killed_writer(store, seed):
    chance = random.Random(seed)
    ours, theirs = PROCESSES.Pipe(duplex=False)
    writer = PROCESSES.Process(target=write_for_ever, args=(store, seed, theirs))
    writer.start()
    theirs.close()
    try:
        messages = [ours.recv() for _ in range(chance.choice([1, 2, 4, 6, 8]))]
        time.sleep(chance.uniform(0, 0.005))
    finally:
        writer.kill()
        writer.join()
    with ours, suppress(EOFError, OSError):  # half a message raises OSError
        while True:
            messages.append(ours.recv())
    assert writer.exitcode == -9
    return messages


def let_the_server_notice(address):
    """Wait until the server has finished the killed client's last command."""
    connected = [{"$currentOp": {"idleConnections": True}}, {"$match": {"appName": "killed"}}]
    with MongoClient(address) as client:
        while client.admin.aggregate(connected).to_list():
            time.sleep(0.001)


def applied(texts, change):
    return {id: text for id, text in (texts | change).items() if text is not None}


def test_a_killed_writer_loses_no_acknowledged_write(store):
    on_server = store.startswith("mongodb:")
    before, interrupted = {}, 0
    with Memory(store, embedder=TOY) as survivor:
        for seed in range(KILLS):
            address = with_options(store, appName="killed") if on_server else store
            change = {}
            for message in messages_of_a_killed_writer(address, seed)[1:]:
                before, change = (
                    (applied(before, change), {}) if message == "done" else (before, message)
                )
            if on_server:
                let_the_server_notice(store)
            after = applied(before, change)

            with Memory(store, embedder=TOY) as reopened:
                now = stored(reopened)
                assert found(reopened) == found(survivor) == now
                assert all(each.metadata == {"text": each.text} for each in reopened.records())
            assert all(now.get(id) in (before.get(id), after.get(id)) for id in IDS)
            assert now in (before, after) or on_server  # a standalone has no transactions
            before, interrupted = now, interrupted + bool(change)

    assert interrupted > KILLS / 4


def test_a_writer_that_is_killed_with_the_file_to_itself_leaves_one_that_opens(tmp_path):
    """The next client has to recover the log, or to finish creating the store."""
    for seed in range(15):
        path = tmp_path / f"{seed}.db"
        changes = messages_of_a_killed_writer(path, seed)[1:]
        states = list(itertools.accumulate(changes[::2], applied, initial={}))

        with Memory(path, embedder=TOY) as memory:
            assert found(memory) == stored(memory)
            assert stored(memory) in states[changes.count("done") :]
