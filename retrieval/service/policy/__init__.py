"""Decides each request by a Rego policy: the rule `allow` of the package `recallplan.authz`."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any, Protocol

PACKAGE = "recallplan/authz"
RULE = f"{PACKAGE}/allow"

PolicyInput = Mapping[str, Any]


class Action(StrEnum):
    """What a route or a tool does. Operators' policies name these, so they cannot change."""

    CONNECT = "connect"
    SEARCH = "search"
    RECORDS_READ = "records.read"
    RECORDS_WRITE = "records.write"
    RECORDS_DELETE = "records.delete"
    PRINCIPLES_READ = "principles.read"
    PRINCIPLES_WRITE = "principles.write"
    VALUES_READ = "values.read"
    VALUES_WRITE = "values.write"
    GRAPH_READ = "graph.read"
    GRAPH_WRITE = "graph.write"
    TABLES_READ = "tables.read"
    TABLES_WRITE = "tables.write"
    TABLES_DELETE = "tables.delete"
    OPTIONS_READ = "options.read"
    OPTIONS_PLAN = "options.plan"
    OPTIONS_WRITE = "options.write"


class PolicyError(Exception):
    """The policy gave no decision."""


class Policy(Protocol):
    async def allows(self, input: PolicyInput) -> bool:
        """True only if the rule is exactly `true`. Raises PolicyError if it cannot be evaluated."""
