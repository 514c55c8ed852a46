"""Translates a filter into an exactly equivalent query on the store's documents."""

from collections.abc import Callable
from datetime import datetime

from bson import DatetimeMS

from executors.stores.mongo.driver import Document
from executors.stores.mongo.tags import path_tag, type_bounds, value_tag
from planner.filters import AnyOf, Condition, Filter, Scalar
from planner.times import to_milliseconds
from planner.visibility import Viewer

ORDERINGS = ("$gt", "$gte", "$lt", "$lte")


def translated(where: Filter, translate: Callable[[Condition], Document]) -> Document:
    """A query that matches at least what `where` does.

    `translate` returns the empty query for a condition that it cannot express. A filter has no
    negated groups, so leaving out a condition only widens it.
    """
    parts = []
    for clause in where.clauses:
        if isinstance(clause, AnyOf):
            options = [translated(option, translate) for option in clause.options]
            parts.append({"$or": options} if all(options) else {})
        else:
            parts.append(translate(clause))
    return all_of(*parts)


def visible_to(viewer: Viewer) -> Document:
    return translated(viewer.filter, exactly)


def all_of(*queries: Document) -> Document:
    parts = [query for query in queries if query]
    return {"$and": parts} if len(parts) > 1 else parts[0] if parts else {}


def on_field(path: str, condition: Condition) -> Document:
    values = [stored(operand) for operand in condition.operands]
    many = condition.operator in ("$in", "$nin")
    return {path: {condition.operator: values if many else values[0]}}


def stored(value: Scalar) -> object:
    return DatetimeMS(to_milliseconds(value)) if isinstance(value, datetime) else value


def exactly(condition: Condition) -> Document:
    field, *keys = condition.path.split(".")
    return _on_tags(path_tag(keys), condition) if keys else on_field(field, condition)


def _on_tags(path: str, condition: Condition) -> Document:
    operator, operands = condition.operator, condition.operands
    if operator == "$exists":
        return {"tags": {"$eq" if operands[0] else "$ne": path}}
    if operator in ORDERINGS:
        first, end = type_bounds(path, operands[0])
        other_side = {"$lt": end} if operator in ("$gt", "$gte") else {"$gte": first}
        return {"tags": {"$elemMatch": {operator: value_tag(path, operands[0]), **other_side}}}
    equal: list[Document] = [{"tags": {"$in": [value_tag(path, each) for each in operands]}}]
    if None in operands:  # in a filter, a missing path also equals null
        equal.append({"tags": {"$ne": path}})
    return {"$or" if operator in ("$eq", "$in") else "$nor": equal}
