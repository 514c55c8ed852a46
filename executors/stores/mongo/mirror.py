"""Loads a tenant into the in-process index, and keeps it in step."""

from dataclasses import replace

from executors.steps import Steps, call
from executors.stores.index.tenant import TenantIndex
from executors.stores.mongo.documents import ROW_FIELDS, row_of
from executors.stores.mongo.journal import read_head
from executors.stores.mongo.shelf import Shelf
from executors.stores.rows import Row

_LOOKUP_BATCH = 1000


def mirrored(shelf: Shelf, index: TenantIndex | None) -> Steps[TenantIndex]:
    """`index` brought up to date, or a new one. Only one caller at a time may have it.

    The head is read before the records, so a write that lands in between is fetched again later.
    """
    head = yield from read_head(shelf, index.version if index else None)
    shelf = replace(shelf, seen=head.version)
    if index is None or index.version.epoch != head.version.epoch:
        new = TenantIndex(head.version)
        yield from shelf.scan(
            shelf.matching(), ROW_FIELDS, lambda page: new.load(list(map(row_of, page)))
        )
        return new
    changed = (yield from _differing(shelf, index)) if head.changed is None else head.changed
    rows: list[Row] = []
    for start in range(0, len(changed), _LOOKUP_BATCH):
        batch = changed[start : start + _LOOKUP_BATCH]
        rows += yield from shelf.rows([{"$match": shelf.among(batch)}])
    yield from call(index.advance, head.version, changed, rows)
    return index


def _differing(shelf: Shelf, index: TenantIndex) -> Steps[list[str]]:
    """For a reader that the log has left behind, comparing revisions is cheaper than a reload."""
    stored: dict[str, int] = {}
    yield from shelf.scan(
        shelf.matching(),
        {"_id": 0, "id": 1, "revision": 1},
        lambda page: stored.update((each["id"], each["revision"]) for each in page),
    )
    return (yield from call(lambda: list({id for id, _ in stored.items() ^ index.revisions()})))
