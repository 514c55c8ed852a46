"""Lets steps take turns."""

import asyncio
import threading
from collections.abc import Hashable
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from executors.steps import Call, Steps

T = TypeVar("T")


class Locks:
    """A lock for each key in use, of the kind that threads or tasks can wait on."""

    def __init__(self, *, asynchronous: bool) -> None:
        self._new = asyncio.Lock if asynchronous else threading.Lock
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
