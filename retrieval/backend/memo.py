"""Keeps what is costly to derive from a tenant's data until that data changes."""

import threading
from collections.abc import Hashable
from typing import Any, TypeVar, cast

from cachetools import LRUCache

from executors.drivers.steps import Steps

T = TypeVar("T")

_KEPT = 256


class Memo:
    def __init__(self) -> None:
        self._values: LRUCache[tuple[str, Hashable], tuple[Hashable, Any]] = LRUCache(_KEPT)
        self._lock = threading.Lock()

    def get(self, tenant: str, name: Hashable, version: Hashable, derive: Steps[T]) -> Steps[T]:
        """What `derive` last gave for this version. It is shared, and must not be changed."""
        with self._lock:
            held = self._values.get((tenant, name))
        if held and held[0] == version:
            return cast(T, held[1])
        value = yield from derive
        with self._lock:
            self._values[tenant, name] = (version, value)
        return value

    def clear(self, tenant: str) -> None:
        with self._lock:
            for key in [key for key in self._values if key[0] == tenant]:
                del self._values[key]
