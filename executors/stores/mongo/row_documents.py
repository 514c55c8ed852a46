"""Converts a table's row to the MongoDB document that holds it and back, and builds its queries."""

import json
from collections.abc import Iterator
from itertools import zip_longest

from executors.stores.mongo.documents import document_id, record_document
from executors.stores.mongo.driver import Document
from executors.stores.table_rows import (
    LAST_TICK,
    LONGEST_LABEL,
    AppendsSeen,
    KeptRow,
    RowAccess,
    RowAppend,
    RowPlace,
    RowQuery,
)

KEPT_FIELDS = ("run", "place", "version", "body", "record", *RowAccess._fields)

_DIGITS = 16


def row_documents(
    tenant: str, append: RowAppend, number: int, generation: str | None
) -> Iterator[Document]:
    """A row's record waits in `unpublished` until the append has committed."""
    shared = {"tenant": tenant, "append": number, "version": append.version, "key": append.key}
    done = 0
    for batch in append.batches:
        by_id = {record.id: record_document(tenant, record) for record in batch.records}
        positions = batch.positions or range(done, done + len(batch.ticks))
        done += len(batch.ticks)
        rows = zip(batch.ticks, batch.bodies, positions, strict=True)
        optional = zip_longest(batch.accesses, batch.record_ids, batch.lookups)
        for tick, body, position in rows:
            access, id, lookup = next(optional, (None, None, None))
            fields: Document = {
                "_id": document_id(tenant, number, position),
                "table": batch.table,
                "run": batch.run,
                "place": _packed(tick, number, position),
                "body": body,
                "labels": _labels(body),
                "record": id,
                "lookup": lookup,
                **(access._asdict() if access else {}),
            }
            if id in by_id:
                fields |= {"waiting": number, "unpublished": by_id[id], "generation": generation}
            yield {name: value for name, value in (shared | fields).items() if value is not None}


def kept_row(document: Document) -> KeptRow:
    place, access = document["place"], None
    numbers = (int(place[at : at + _DIGITS], 16) for at in range(0, len(place), _DIGITS))
    if visibility := document.get("visibility"):
        access = RowAccess(visibility, tuple(document["audience"]), document.get("owner"))
    return KeptRow(
        RowPlace(document["run"], *numbers),
        tuple(document["version"]),
        document["body"],
        access,
        document.get("record"),
    )


def of_append(tenant: str, number: int) -> Document:
    """A query for an append's rows, as a range of their ids, since `append` has no index."""
    start = document_id(tenant, number).removesuffix("]") + ","
    return {"tenant": tenant, "_id": {"$gt": start, "$lt": f"{start}~"}}


def committed(seen: AppendsSeen) -> Document:
    return {"append": {"$gte": seen.first, "$lte": seen.last, "$nin": list(seen.unfinished)}}


def ranges(query: RowQuery, after: RowPlace | None) -> list[Document]:
    """Queries for the matching rows, in order. Each is one range of an index."""
    last = _packed(query.last_tick, LAST_TICK, LAST_TICK)
    ticks = {"$gte": _packed(query.first_tick, 0, 0), "$lte": last}
    equal = {"table": query.table, "record": query.record, "lookup": query.lookup}
    tests: Document = {name: value for name, value in equal.items() if value is not None}
    tests |= {f"labels.{name}": {"$in": list(texts)} for name, texts in query.labels.items()}
    run = {} if query.run is None else {"$eq": query.run}
    if after is None:
        return [tests | {"run": run or {"$gte": ""}, "place": ticks}]
    rest_of_run = {"run": run | {"$in": [after.run]}, "place": ticks | {"$gt": _packed(*after[1:])}}
    return [tests | rest_of_run, tests | {"run": run | {"$gt": after.run}, "place": ticks}]


def _packed(*numbers: int) -> str:
    """Text that sorts as the numbers do, since a query cannot compare several fields as one."""
    return "".join(f"{number:0{_DIGITS}x}" for number in numbers)


def _labels(body: str) -> Document:
    columns = json.loads(body).items()
    return {k: each for k, each in columns if isinstance(each, str) and len(each) <= LONGEST_LABEL}
