"""Translates a filter into SQL, as far as SQL can test it exactly."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from planner.fields import LIST_NAMES, TIME_NAMES
from planner.filters import FIELDS, AnyOf, Condition, Filter
from planner.times import to_milliseconds

_ORDERINGS = {"$gt": ">", "$gte": ">=", "$lt": "<", "$lte": "<="}
# SQLite limits the depth of an expression, which each condition adds to, and that of parentheses.
_MOST_CONDITIONS = 100
_MOST_NESTING = 3
_MOST_PARAMETERS = 4000  # enough for a viewer's groups; all are bound again for each page


class Sql(NamedTuple):
    """A test that is true for the rows that match, and false or NULL for the others."""

    text: str
    parameters: tuple[object, ...] = ()
    conditions: int = 1


def translated(tenant: str, where: Filter, most_parameters: int) -> tuple[Sql, Filter]:
    """A test for the tenant's rows, and the clauses that are left to test on the records."""
    tests, left = [Sql("tenant = ?", (tenant,))], []
    conditions, parameters = _MOST_CONDITIONS, min(most_parameters, _MOST_PARAMETERS)
    for clause in where.clauses:
        test = _clause(tenant, clause, _MOST_NESTING) if conditions else None
        if test and test.conditions <= conditions and len(test.parameters) <= parameters:
            tests.append(test)
            conditions -= test.conditions
            parameters -= len(test.parameters)
        else:
            left.append(clause)
    return _joined("AND", tests), Filter(tuple(left))


def _clause(tenant: str, clause: Condition | AnyOf, nesting: int) -> Sql | None:
    if isinstance(clause, Condition):
        return _condition(tenant, clause)
    if not nesting:
        return None
    options = []
    for option in clause.options:
        tests = [test for each in option.clauses if (test := _clause(tenant, each, nesting - 1))]
        if not tests or len(tests) < len(option.clauses):
            return None
        options.append(_joined("AND", tests))
    return _joined("OR", options)


def _condition(tenant: str, condition: Condition) -> Sql | None:
    column, operator, operands = condition.path, condition.operator, condition.operands
    if column not in FIELDS or len(operands) > _MOST_PARAMETERS:
        return None
    if operator == "$exists":
        if not operands[0]:
            return Sql(f"{column} IS NULL")
        if column == "replaces":
            return _any_value(tenant, column, "IS NOT NULL", ())
        return Sql(f"{column} IS NOT NULL")
    values: list[object] = [each for each in operands if each is not None]
    # SQLite would convert a value of another type, which in a filter equals nothing.
    if not all(isinstance(each, datetime if column in TIME_NAMES else str) for each in values):
        return None
    values = [to_milliseconds(each) if isinstance(each, datetime) else each for each in values]
    if operator in _ORDERINGS:
        return _any_value(tenant, column, f"{_ORDERINGS[operator]} ?", values)
    equal = _any_value(tenant, column, f"IN ({', '.join('?' * len(values))})", values)
    if None in operands:
        equal = _joined("OR", [Sql(f"{column} IS NULL"), equal])
    return equal if operator in ("$eq", "$in") else equal._replace(text=f"({equal.text}) IS NOT 1")


def _any_value(tenant: str, column: str, test: str, values: Sequence[object]) -> Sql:
    """Whether the column's value, or one of the items in its list, passes `test`."""
    if column == "replaces":
        links = f"SELECT id FROM replacements WHERE tenant = ? AND replaced {test}"
        return Sql(f"id IN ({links})", (tenant, *values))
    if column in LIST_NAMES:
        items = f"SELECT 1 FROM json_each({column}) WHERE value {test}"
        return Sql(f"json_valid({column}) AND EXISTS ({items})", tuple(values))
    return Sql(f"{column} {test}", tuple(values))


def _joined(connective: str, tests: Sequence[Sql]) -> Sql:
    text = f" {connective} ".join(test.text for test in tests)
    parameters = tuple(each for test in tests for each in test.parameters)
    return Sql(f"({text})", parameters, sum(test.conditions for test in tests))
