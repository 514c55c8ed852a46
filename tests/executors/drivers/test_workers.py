"""What a worker thread finishes when its task is cancelled."""

import asyncio

from executors.drivers.steps import apart, arun, call
from executors.drivers.steps import closing as clean_up_after
from executors.drivers.workers import finish_even_if_cancelled
from tests.executors.drivers.support import Gate, cancel


def test_a_cancellation_waits_for_a_commit_however_often_it_is_repeated():
    gate, events = Gate(), []

    def commit():
        finish_even_if_cancelled()
        gate.hold()
        events.append("committed")

    async def scenario():
        task = await gate.holding(arun(call(commit)))
        task.add_done_callback(lambda task: events.append("cancelled"))
        for _ in range(5):
            task.cancel()
            await asyncio.sleep(0)
        gate.opened.set()
        await cancel(task)

    asyncio.run(scenario())

    assert events == ["committed", "cancelled"]


def test_a_repeated_cancellation_still_lets_steps_on_a_worker_clean_up():
    gate, events = Gate(), []

    def ranking():
        gate.hold()
        yield from call(events.append, "a further step")

    async def scenario():
        steps = apart(clean_up_after(ranking(), call(events.append, "cleaned up")))
        task = await gate.holding(arun(steps))
        for _ in range(5):
            task.cancel()
            await asyncio.sleep(0)
        gate.opened.set()
        await cancel(task)

    asyncio.run(scenario())

    assert events == ["cleaned up"]
