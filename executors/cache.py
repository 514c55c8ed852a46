"""Remembers responses under the signature of their request."""

import copy
import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace

import xxhash
from cachetools import TTLCache

from executors.response import CacheStatus, Response
from planner.checks import check_count, check_seconds
from planner.plans import Plan


@dataclass(frozen=True, slots=True)
class CacheStatistics:
    hits: int
    misses: int
    size: int

    @property
    def hit_rate(self) -> float:
        return self.hits / (self.hits + self.misses) if self.hits else 0.0


class Cache:
    """Up to `size` responses, each for `ttl` seconds. It serves one callback, on any thread."""

    def __init__(
        self, *, size: int = 1024, ttl: float = 300, timer: Callable[[], float] = time.monotonic
    ) -> None:
        self._responses: TTLCache[tuple[str, bytes], tuple[bytes, Response]] = TTLCache(
            check_count("size", size), check_seconds("ttl", ttl), timer
        )
        self._lock = threading.Lock()
        self._hits = self._misses = 0

    @property
    def stats(self) -> CacheStatistics:
        with self._lock:
            return CacheStatistics(self._hits, self._misses, len(self._responses))

    def clear(self, tenant: str | None = None) -> None:
        """Forget the responses of one tenant, or of all."""
        with self._lock:
            self._responses.expire()
            for key in [key for key in self._responses if tenant in (None, key[0])]:
                self._responses.pop(key, None)


class CacheSlot:
    """Where one plan's response goes, for one version of the data."""

    def __init__(self, cache: Cache, plan: Plan, version: Hashable) -> None:
        self._cache = cache
        self._canonical = plan.canonical + repr(version).encode()
        self._key = (plan.request.tenant, xxhash.xxh3_128_digest(self._canonical))

    def get(self) -> Response | None:
        cache = self._cache
        with cache._lock:
            stored = cache._responses.get(self._key)
            # xxhash does not resist collisions, so an equal hash is not enough.
            if stored is None or stored[0] != self._canonical:
                cache._misses += 1
                return None
            cache._hits += 1
        return _detached(stored[1])

    def put(self, response: Response) -> None:
        kept = _detached(replace(response, cache=CacheStatus.HIT))
        with self._cache._lock:
            self._cache._responses[self._key] = (self._canonical, kept)


def _detached(response: Response) -> Response:
    """A copy that shares no metadata, the one part of a response that can be changed."""
    hits = tuple(replace(hit, metadata=copy.deepcopy(hit.metadata)) for hit in response.hits)
    return replace(response, hits=hits)
