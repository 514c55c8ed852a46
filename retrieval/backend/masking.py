"""A visible record can refer to hidden things: ids that it replaces, and its earlier versions."""

from collections.abc import Container, Iterable
from dataclasses import replace

from executors.records import Record
from executors.stores.corrections import corrections_from, earlier_records
from executors.stores.rows import Row, packed_list
from planner.visibility import Viewer


def ids_replaced(rows: Iterable[Row]) -> set[str]:
    """The ids that the rows replace, or did before a correction."""
    ids: set[str] = set()
    for row in rows:
        ids.update(row.listed("replaces"))
        if row.corrections:
            for earlier, _ in earlier_records(row.record(), row.corrections):
                ids.update(earlier.replaces)
    return ids


def masked(row: Row, viewer: Viewer, visible_ids: Container[str]) -> Row:
    """The row as the viewer may read it. It must not be stored again, as it may lack parts."""
    if not (row.replaces or row.corrections):
        return row

    def mask(record: Record) -> Record:
        return replace(record, replaces=tuple(filter(visible_ids.__contains__, record.replaces)))

    record = row.record()
    versions = earlier_records(record, row.corrections)
    earlier = [(mask(each), at) for each, at in versions if viewer.filter.matches(each)]
    record = mask(record)
    return row._replace(
        replaces=packed_list(record.replaces), corrections=corrections_from(earlier, record)
    )
