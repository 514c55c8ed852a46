"""Hits handed to mongod a batch at a time."""

from collections.abc import Iterator
from itertools import count, islice

from bson import Int64

from tests.servers.mongot.syntax import RefusedError
from tests.servers.mongot.values import Document

_DEFAULT_BATCH = 101
_CURSOR_NOT_FOUND = 43


class Cursors:
    def __init__(self) -> None:
        self._open: dict[int, tuple[str, Iterator[Document]]] = {}
        self._ids = count(1)

    def first_batch(self, namespace: str, hits: Iterator[Document], request: Document) -> Document:
        cursor_id = next(self._ids)
        self._open[cursor_id] = namespace, hits
        return self.next_batch(cursor_id, request)

    def next_batch(self, cursor_id: int, request: Document) -> Document:
        if cursor_id not in self._open:
            raise RefusedError(f"cursor {cursor_id} was not found", _CURSOR_NOT_FOUND)
        namespace, hits = self._open[cursor_id]
        size = request.get("cursorOptions", {}).get("batchSize", _DEFAULT_BATCH)
        batch = list(islice(hits, size))
        if len(batch) < size:
            self.kill(cursor_id)
            cursor_id = 0
        return {"id": Int64(cursor_id), "ns": namespace, "nextBatch": batch}

    def kill(self, *cursor_ids: int) -> None:
        for cursor_id in cursor_ids:
            self._open.pop(cursor_id, None)
