"""A visible record can refer to hidden things: ids that it replaces, and its earlier versions."""

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from executors.records import Record
from executors.stores.corrections import corrections_from, earlier_records
from executors.stores.rows import Row, packed_list
from planner.filters import AnyOf, Condition, Filter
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


def tests_replaces(where: Filter) -> bool:
    return any(
        any(map(tests_replaces, x.options)) if isinstance(x, AnyOf) else x.path == "replaces"
        for x in where.clauses
    )


@dataclass(frozen=True, slots=True)
class _ResolvedCondition(Condition):
    """Notes and plans show the test that was asked, and not the ids that stand for it."""

    asked: Condition

    def __str__(self) -> str:
        return str(self.asked)


def with_replaces_resolved(where: Filter, replaces: Mapping[str, Sequence[str]]) -> Filter:
    """`where`, with each test of `replaces` turned into one of ids.

    `replaces` has, by id, what the viewer reads in that field wherever it is not empty.
    """

    def resolved(clause: Condition | AnyOf) -> Condition | AnyOf:
        if isinstance(clause, AnyOf):
            return AnyOf(tuple(with_replaces_resolved(each, replaces) for each in clause.options))
        if clause.path != "replaces":
            return clause
        by_default = clause.accepts(())
        exceptions = (id for id, ids in replaces.items() if clause.accepts(ids) != by_default)
        return _ResolvedCondition("id", "$nin" if by_default else "$in", tuple(exceptions), clause)

    return Filter(tuple(map(resolved, where.clauses)))
