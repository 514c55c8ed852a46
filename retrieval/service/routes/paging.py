"""Cursors for the lists that the library returns whole."""

import heapq
import json
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Callable, Iterable
from typing import Annotated, Any, TypeVar

from fastapi import Query
from pydantic import BaseModel, Field

from executors.drivers.workers import in_worker
from planner.checks import refusal
from retrieval.service.routes.shapes import MAX_BATCH

T = TypeVar("T")

DEFAULT_LIMIT = 100

Limit = Annotated[int, Query(ge=1, le=MAX_BATCH)]
Cursor = Annotated[str | None, Query(description="The `next_cursor` of the page before.")]
# A number and a text, which together are unique. A cursor holds one, so writes shift no page.
SortKey = Callable[[T], tuple[float, str]]


class Paged(BaseModel):
    next_cursor: str | None = Field(description="Null on the last page.")


async def page_of(
    items: Iterable[T], key: SortKey[T], limit: int, cursor: str | None
) -> tuple[list[T], str | None]:
    """The items after the cursor, in the order of `key`, and the cursor that follows them."""
    after = None if cursor is None else _read_cursor(cursor)
    later = (each for each in items if after is None or key(each) > after)
    found = await in_worker(lambda: heapq.nsmallest(limit + 1, later, key))
    if len(found) <= limit:
        return found, None
    return found[:limit], urlsafe_b64encode(json.dumps(key(found[limit - 1])).encode()).decode()


def _read_cursor(cursor: str) -> tuple[float, str]:
    try:
        place: Any = json.loads(urlsafe_b64decode(cursor))
    except (ValueError, RecursionError):
        place = None
    match place:
        case [int() | float() as number, str() as text]:
            return number, text
    raise refusal("cursor", "exactly as an earlier page gave it", cursor)
