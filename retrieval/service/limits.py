"""Refuses a key that sends too much, and a body that is too large."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http import HTTPStatus

from fastapi import HTTPException, Request

from retrieval.service.problems import RETRY_SOON


@dataclass
class _Bucket:
    tokens: float
    filled: float  # when, by the limiter's clock
    in_flight: int = 0


class Limiter:
    """A token bucket for each key, which holds one second's requests. For one event loop."""

    def __init__(
        self, rate: int, max_in_flight: int, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._rate, self._max_in_flight, self._clock = rate, max_in_flight, clock
        self._buckets: dict[str, _Bucket] = {}  # only valid keys get here, so it stays small

    @contextmanager
    def admitting(self, key_id: str) -> Iterator[None]:
        now = self._clock()
        bucket = self._buckets.setdefault(key_id, _Bucket(self._rate, now))
        bucket.tokens = min(bucket.tokens + (now - bucket.filled) * self._rate, self._rate)
        bucket.filled = now
        if bucket.tokens < 1:
            raise _too_many(f"{self._rate:,} requests a second")
        if bucket.in_flight >= self._max_in_flight:
            raise _too_many(f"{self._max_in_flight:,} requests at once")
        bucket.tokens -= 1
        bucket.in_flight += 1
        try:
            yield
        finally:
            bucket.in_flight -= 1


def _too_many(limit: str) -> HTTPException:
    return HTTPException(HTTPStatus.TOO_MANY_REQUESTS, f"a key's limit is {limit}", RETRY_SOON)


async def read_body(request: Request, limit: int) -> bytes:
    """Reads nothing if the declared length is over the limit, and otherwise stops at the limit."""
    body = bytearray()
    if int(request.headers.get("content-length", 0)) <= limit:
        async for chunk in request.stream():
            body += chunk
            if len(body) > limit:
                break
        else:
            return bytes(body)
    detail = f"the body is over the limit of {limit:,} bytes"
    raise HTTPException(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, detail)
