"""What the frameworks' retrievers share: running a search, and a hit's metadata."""

import asyncio
from collections.abc import Mapping
from typing import Any

from executors.response import Hit, Response
from planner.errors import InputError
from retrieval.memory import AsyncMemory, Memory


def search(memory: Memory | AsyncMemory, query: str, options: Mapping[str, Any]) -> Response:
    if isinstance(memory, AsyncMemory):  # its locks and connections belong to one event loop
        raise InputError(
            "a retriever on an AsyncMemory must be awaited: for sync calls, give it a Memory"
        )
    return memory.search(query, **options)


async def asearch(memory: Memory | AsyncMemory, query: str, options: Mapping[str, Any]) -> Response:
    if isinstance(memory, AsyncMemory):
        return await memory.search(query, **options)
    return await asyncio.to_thread(memory.search, query, **options)


def metadata_of(hit: Hit, response: Response) -> dict[str, Any]:
    """JSON values. The record's own metadata stays under "metadata", where no name can clash."""
    fields = {name: value for name, value in hit.to_dict().items() if name != "text"}
    return fields | {
        "coverage": response.coverage.value,
        "confidence": response.confidence,
        "truncated": response.truncated,
        "degraded": response.degraded,
    }
