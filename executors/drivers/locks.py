"""Async-aware locks for generator steps."""

import asyncio
import os
import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from functools import partial
from typing import Any, Literal, TypeVar
from weakref import WeakValueDictionary

from executors.drivers.steps import Call, Steps
from executors.errors import IN_DOUBT, OutageError
from executors.forking import fork_safe_lock

T = TypeVar("T")


class _TaskLock(asyncio.Lock):
    """An asyncio lock that a worker thread can release, as steps that run `apart` do."""

    async def acquire(self) -> Literal[True]:
        await super().acquire()
        self._owner_loop = asyncio.get_running_loop()
        return True

    def release(self) -> None:
        try:
            self._owner_loop.call_soon_threadsafe(super().release)
        except RuntimeError:  # the loop is closed, so no task is waiting
            super().release()


class _Queue:
    """Shared by the callers that hold or await one lock."""

    def __init__(self, lock: Any) -> None:
        self.lock = lock
        self.outages = 0
        self.problem = ""  # of the latest outage, whose traceback would hold its caller's data


class Locks:
    """One lock for each key in use: a thread lock, or an asyncio lock if `asynchronous`.

    They are held over slow calls, so a fork does not wait for them. A child gets new ones instead,
    since every key includes the process id.
    """

    def __init__(self, *, asynchronous: bool) -> None:
        self._new = _TaskLock if asynchronous else threading.Lock  # noqa: TID251
        self._queues: WeakValueDictionary[Hashable, _Queue] = WeakValueDictionary()
        self._flights: dict[Hashable, Future[bool]] = {}
        self._wait: Callable[[Future[bool]], object] = (
            asyncio.wrap_future if asynchronous else Future.result
        )
        self._guard = fork_safe_lock()

    def holding(self, key: Hashable, steps: Steps[T], *, always: bool = False) -> Steps[T]:
        """Run `steps` while holding the lock for `key`.

        If the holder raises OutageError, those who queue fail with it, or each would wait in turn.
        With `always`, the steps run even then.
        """
        queue = self._queue((os.getpid(), key))
        outages = queue.outages
        yield Call(queue.lock.acquire, blocks=False)
        if queue.outages != outages and not always:
            queue.lock.release()
            raise OutageError(queue.problem)
        try:
            return (yield from steps)
        except OutageError as error:
            queue.problem = str(error).removesuffix(IN_DOUBT)  # the waiters' steps never begin
            queue.outages += 1
            raise
        finally:
            queue.lock.release()

    def single_flight(self, key: Hashable, steps: Steps[T]) -> Steps[T]:
        """Run the first caller's steps alone, then those of all who waited, concurrently.

        The first caller yields no effect for this, so on a worker thread it stays there.
        """
        key, ours = (os.getpid(), key), Future[bool]()
        ours.set_running_or_notify_cancel()  # so that a waiter who is cancelled cannot cancel it
        while (flight := self._join(key, ours)) is not ours:
            if (yield Call(partial(self._wait, flight), blocks=False)):
                return (yield from steps)
        has_finished = True
        try:
            return (yield from steps)
        except asyncio.CancelledError:  # one of the waiters then goes first
            has_finished = False
            raise
        finally:
            with self._guard:
                del self._flights[key]
            ours.set_result(has_finished)

    def _join(self, key: Hashable, ours: "Future[bool]") -> "Future[bool]":
        with self._guard:
            return self._flights.setdefault(key, ours)

    def _queue(self, key: Hashable) -> _Queue:
        with self._guard:
            return self._queues.setdefault(key, _Queue(self._new()))
