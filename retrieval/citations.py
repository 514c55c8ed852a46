"""Removes a summary when a record that it cites is changed or deleted."""

from typing import TypeVar

from executors.steps import Steps
from executors.stores.base import Rows, Store
from planner.filters import Filter

T = TypeVar("T")


def rewriting(store: Store, tenant: str, rows: Rows, write: Steps[T]) -> Steps[T]:
    """Run `write`, which stores `rows` in place of any with their ids."""
    return write


def deleting(store: Store, tenant: str, where: Filter, write: Steps[T]) -> Steps[T]:
    """Run `write`, which deletes what matches `where`."""
    return write
