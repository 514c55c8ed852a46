"""A record's history: what it said before each correction, and the records linked to it."""

from datetime import datetime
from typing import Any, NamedTuple

from executors.drivers.steps import Steps, call
from executors.records import Record
from executors.stores.corrections import earlier_records
from executors.stores.rows import Row
from executors.stores.supersession import current_for
from planner.checks import check_name
from planner.filters import having
from retrieval.backend.tenant_store import NotFoundError, TenantStore


class RecordVersion(NamedTuple):
    record: Record
    corrected: datetime | None  # when this wording was corrected, if it was
    current: bool

    def to_dict(self) -> dict[str, Any]:
        corrected = self.corrected and self.corrected.isoformat()
        return self.record.to_dict() | {"corrected": corrected, "current": self.current}


def versions(store: TenantStore, id: str) -> Steps[list[RecordVersion]]:
    """Oldest first, and the current ones last. Records are linked by a key or by `replaces`."""
    if (first := (yield from store.row(check_name("id", id)))) is None:
        raise NotFoundError(f"there is no record with id {id!r}")
    linked, reached, keys = {id: first}, [first], set[str | None]()
    while reached:
        rows = yield from store.replacing(row.id for row in reached)
        rows += yield from store.with_ids({id for row in reached for id in row.listed("replaces")})
        for row in reached:
            if row.key and row.scoped_key() not in keys:
                keys.add(row.scoped_key())
                same = having("key", "$eq", row.key) & having("key_scope", "$eq", row.key_scope)
                rows += yield from store.select(same)
        reached = list({row.id: row for row in rows if row.id not in linked}.values())
        linked |= {row.id: row for row in reached}
    return (yield from call(_in_order, linked))


def _in_order(rows: dict[str, Row]) -> list[RecordVersion]:
    superseded, found = current_for(rows, None), list[RecordVersion]()
    for row in sorted(rows.values(), key=lambda x: (x.id not in superseded, x.time, x.position)):
        record = row.record()
        found += (RecordVersion(*each, False) for each in earlier_records(record, row.corrections))
        found.append(RecordVersion(record, None, row.id not in superseded))
    return found
