"""Cancelling a task while a worker thread is at a chosen point."""

import asyncio
import threading

import pytest


class Gate:
    """Blocks a worker thread in `hold` until the test sets `opened`."""

    def __init__(self):
        self.reached, self.opened = threading.Event(), threading.Event()

    def hold(self):
        self.reached.set()
        assert self.opened.wait(30)

    async def holding(self, coroutine):
        task = asyncio.create_task(coroutine)
        while not (self.reached.is_set() or task.done()):
            await asyncio.sleep(0.001)
        return task


async def cancel(task):
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
