"""An embedder that fails gives a ModelError, changes nothing, and may recover."""

import asyncio

import pytest

from retrieval import AsyncMemory, Embedder, ModelError
from tests.faults.support import embed, found, stored

FAULTS = {
    "ZeroDivisionError": lambda texts: 1 / 0,
    "StopIteration": lambda texts: next(iter(())),
    "NaN": lambda texts: [[float("nan")] * 16] * len(texts),
    "infinity": lambda texts: [[float("inf")] * 16] * len(texts),
    r"shape \(16,\)": lambda texts: embed(texts)[0],
    r"shape \(0,\)": lambda texts: [],
    r"shape \(\)": lambda texts: None,
    "one vector for each": lambda texts: embed([*texts, "one more"]),
    "inhomogeneous": lambda texts: [[1.0], [1.0, 2.0]],
    "convert string": lambda texts: texts,
    "16 dimensions, not 3": lambda texts: [[1, 2, 3]] * len(texts),
}


def test_each_fault_fails_each_call_and_the_memory_goes_on(connect):
    behaviour = embed
    memory = connect(embedder=Embedder("toy", lambda texts: behaviour(texts)))
    memory.add("note kept", id="a")

    for message, fault in FAULTS.items():
        behaviour = fault
        for attempt in (
            lambda: memory.add("note new", id="a"),
            lambda: memory.add_many([{"text": "note one"}, {"text": "note two"}]),
            lambda: memory.update("a", text="note changed"),
            lambda: memory.search("note"),
            lambda: memory.search("note", timeout=60),
        ):
            with pytest.raises(ModelError, match=message):
                attempt()

    behaviour = embed
    assert found(memory) == stored(memory) == {"a": "note kept"}


def test_a_failure_in_a_late_batch_stores_none_of_the_earlier(connect):
    def fails_on_the_longest(texts):
        return None if "note that comes last" in texts else embed(texts)

    memory = connect(embedder=fails_on_the_longest)
    texts = [*(f"note {n}" for n in range(300)), "note that comes last"]

    with pytest.raises(ModelError):
        memory.add_many({"text": text} for text in texts)

    assert memory.count() == 0


@pytest.mark.parametrize("message", ["ZeroDivisionError", "StopIteration"])
def test_a_fault_comes_back_from_a_worker_thread(message):
    async def scenario():
        async with AsyncMemory(":memory:", embedder=FAULTS[message]) as memory:
            await asyncio.wait_for(memory.add("note"), 60)

    with pytest.raises(ModelError, match=message):
        asyncio.run(scenario())
