"""Checks which rows a caller asks for, and works out how far a store can narrow its scan."""

import math
from functools import partial
from numbers import Integral
from typing import NamedTuple

from executors.stores.table_rows import LAST_TICK, LONGEST_LABEL, RowQuery
from planner.checks import brief, check_name, check_unicode, refusal
from planner.errors import InputError
from planner.filters import AnyOf, Condition, Filter, Scalar, Where, parse_filter
from retrieval.tables import ColumnDescriptor, ColumnType, TableDescriptor
from retrieval.tables.fields import FieldRule, rule_of
from retrieval.tables.rows import TICKS_PER_BUCKET

_NESTED = (ColumnType.STRUCT, ColumnType.STRUCT_LIST)
_MOST_LABELS = 1000  # that a store is given for a column


class RowSelection(NamedTuple):
    table: TableDescriptor
    query: RowQuery
    where: Filter = Filter()  # has the last word on the rows that `query` finds


def select_rows(
    table: TableDescriptor,
    where: Where | None = None,
    ticks: int | range | None = None,
    run: str | None = None,
    record: str | None = None,
) -> RowSelection:
    parsed = Filter() if where is None else parse_filter(where, partial(_check_path, table))
    matching = _with_checked_values(table, parsed)
    conditions = [clause for clause in matching.clauses if isinstance(clause, Condition)]
    firsts, lasts = zip(_tick_range(ticks), *map(_ticks_allowed, conditions), strict=True)
    first, last = max(0, *firsts), min(LAST_TICK, *lasts)
    query = RowQuery(
        table.name.value,
        None if run is None else check_name("run", run),
        *((first, last) if first <= last else (1, 0)),
        labels={each.path: labels for each in conditions if (labels := _labels(table, each))},
        record=None if record is None else check_name("record", record),
    )
    return RowSelection(table, query, matching)


def _column(table: TableDescriptor, name: str) -> ColumnDescriptor | None:
    return next((column for column in table.columns if column.name == name), None)


def _check_path(table: TableDescriptor, path: object) -> str:
    name, *keys = path.split(".") if isinstance(path, str) else [""]
    if not isinstance(path, str) or (column := _column(table, name)) is None:
        names = ", ".join(each.name for each in table.columns)
        raise InputError(
            f"{table.name} has no column {brief(path)}: use $and, $or or one of {names}"
        )
    if column.type not in _NESTED:
        if keys:
            raise InputError(f"cannot filter on {brief(path)}: {name} has no fields")
    elif not keys or not all(keys):
        raise InputError(f"cannot filter on {brief(path)}: name a field of it, as in {name}.NAME")
    elif (known := [each.name for each in column.fields]) and ".".join(keys) not in known:
        raise InputError(f"cannot filter on {brief(path)}: {name} has {', '.join(known)}")
    return check_unicode("a filter's field", path)


def _with_checked_values(table: TableDescriptor, where: Filter) -> Filter:
    """A value that its column cannot hold would match nothing, and hide the caller's mistake."""

    def checked(clause: Condition | AnyOf) -> Condition | AnyOf:
        if isinstance(clause, AnyOf):
            return AnyOf(tuple(_with_checked_values(table, each) for each in clause.options))
        if clause.operator == "$exists" or (column := _column(table, clause.path)) is None:
            return clause
        check = partial(
            _check_value, column.name, rule_of(table.row_model.model_fields[column.name])
        )
        return Condition(clause.path, clause.operator, tuple(map(check, clause.operands)))

    return Filter(tuple(map(checked, where.clauses)))


def _check_value(column: str, rule: FieldRule, value: Scalar) -> Scalar:
    if value is None:
        return None
    if isinstance(value, bool) and column == "cache_hit":  # which `append` takes as a flag too
        return int(value)
    if rule.words:
        return str(rule.check(column, value))
    is_text = rule.type is ColumnType.STRING
    if isinstance(value, str) != is_text or isinstance(value, bool):
        raise refusal(f"the value for {column}", "text" if is_text else "a number", value)
    return value


def _labels(table: TableDescriptor, condition: Condition) -> list[str]:
    """The texts to which a condition limits a column, if every store can compare them."""
    if condition.operator not in ("$eq", "$in") or _column(table, condition.path) is None:
        return []
    texts = [each for each in condition.operands if isinstance(each, str)]
    plain = all(len(each) <= LONGEST_LABEL and "\0" not in each for each in texts)
    return texts if plain and len(texts) == len(condition.operands) <= _MOST_LABELS else []


def _tick_range(ticks: object) -> tuple[int, int]:
    if ticks is None:
        return 0, LAST_TICK
    if isinstance(ticks, range) and ticks.step == 1:
        return ticks.start, ticks.stop - 1
    if isinstance(ticks, Integral) and not isinstance(ticks, bool) and int(ticks) >= 0:
        return int(ticks), int(ticks)
    raise refusal("ticks", "a tick, or a range such as range(100, 200)", ticks)


def _ticks_allowed(condition: Condition) -> tuple[int, int]:
    """A first and a last tick, outside which no row meets the condition."""
    width = {"tick": 1, "bucket": TICKS_PER_BUCKET}.get(condition.path)
    numbers = [math.floor(each) for each in condition.operands if isinstance(each, int | float)]
    if not width or not numbers:
        return 0, LAST_TICK
    first = min(numbers) * width if condition.operator in ("$eq", "$in", "$gt", "$gte") else 0
    has_end = condition.operator in ("$eq", "$in", "$lt", "$lte")
    return first, (max(numbers) + 1) * width - 1 if has_end else LAST_TICK
