"""Lets steps take turns."""

import asyncio
import threading
from collections.abc import Hashable
from typing import Any, Literal, TypeVar
from weakref import WeakValueDictionary

from executors.drivers.steps import Call, Steps

T = TypeVar("T")


class _TaskLock(asyncio.Lock):
    """Steps that run `apart` release it from a worker thread."""

    async def acquire(self) -> Literal[True]:
        await super().acquire()
        self._holders_loop = asyncio.get_running_loop()
        return True

    def release(self) -> None:
        try:
            self._holders_loop.call_soon_threadsafe(super().release)
        except RuntimeError:  # the loop is closed, so nobody waits
            super().release()


class Locks:
    """A lock for each key in use, of the kind that threads or tasks can wait on."""

    def __init__(self, *, asynchronous: bool) -> None:
        self._new = _TaskLock if asynchronous else threading.Lock
        self._locks: WeakValueDictionary[Hashable, Any] = WeakValueDictionary()
        self._guard = threading.Lock()

    def holding(self, key: Hashable, steps: Steps[T]) -> Steps[T]:
        with self._guard:
            lock = self._locks.setdefault(key, self._new())
        yield Call(lock.acquire, blocks=False)
        try:
            return (yield from steps)
        finally:
            lock.release()

    def behind_the_first(self, key: Hashable, steps: Steps[T]) -> Steps[T]:
        """Take turns until one caller's steps have ended. The rest then run side by side."""
        with self._guard:
            lock = self._locks.setdefault(key, self._new())
        yield Call(lock.acquire, blocks=False)
        leads = self._locks.get(key) is lock
        try:
            if leads:
                return (yield from steps)
        except asyncio.CancelledError:  # so the next in line leads
            leads = False
            raise
        finally:
            if leads:
                with self._guard:
                    del self._locks[key]
            lock.release()
        return (yield from steps)
