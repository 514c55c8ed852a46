"""Lets one test drive `Memory` and `AsyncMemory` alike."""

import asyncio
import inspect
import threading
from contextlib import contextmanager

from retrieval import AsyncMemory
from retrieval.operations.parts import MemoryPart


@contextmanager
def background_loop():
    """Yields a function that awaits something on a loop of its own thread."""
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        yield lambda coroutine: asyncio.run_coroutine_threadsafe(coroutine, loop).result()
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


class Awaiting:
    """An `AsyncMemory`, or a part of one, that is called like a `Memory`."""

    def __init__(self, memory, wait):
        self._memory, self._wait = memory, wait

    @classmethod
    def open(cls, wait, store, **options):
        return cls(wait(AsyncMemory(store, **options).__aenter__()), wait)

    def for_tenant(self, tenant):
        return Awaiting(self._memory.for_tenant(tenant), self._wait)

    def as_viewer(self, name, **options):
        return Awaiting(self._memory.as_viewer(name, **options), self._wait)

    def __getattr__(self, name):
        value = getattr(self._memory, name)
        if inspect.iscoroutinefunction(value):
            return lambda *args, **kwargs: self._wait(value(*args, **kwargs))
        return Awaiting(value, self._wait) if isinstance(value, MemoryPart) else value
