"""Removes a summary when a record that it cites is changed or deleted.

A tenant without episodes pays a look-up before the write and one after, and imports nothing more.
"""

from typing import TypeVar

from executors.drivers.steps import Steps
from executors.stores.base import Rows, Store
from planner.filters import Filter
from retrieval.reserved import EPISODE

T = TypeVar("T")


def rewriting(store: Store, tenant: str, rows: Rows, write: Steps[T]) -> Steps[T]:
    """Run `write`, which stores `rows` in place of any with their ids."""
    if not (yield from _has_episodes(store, tenant)):
        return (yield from _uncited(store, tenant, write))
    from retrieval.kinds.episodes import upkeep

    return (yield from upkeep.rewriting(store, tenant, rows, write))


def deleting(store: Store, tenant: str, where: Filter, write: Steps[int]) -> Steps[int]:
    """Run `write`, which deletes what matches `where`, and return how many records matched."""
    if not (yield from _has_episodes(store, tenant)):
        return (yield from _uncited(store, tenant, write))
    from retrieval.kinds.episodes import upkeep

    return (yield from upkeep.deleting(store, tenant, where, write))


def _uncited(store: Store, tenant: str, write: Steps[T]) -> Steps[T]:
    result = yield from write
    if (yield from _has_episodes(store, tenant)):
        from retrieval.kinds.episodes import upkeep

        yield from upkeep.check_all(store, tenant)
    return result


def _has_episodes(store: Store, tenant: str) -> Steps[bool]:
    return bool((yield from store.select(tenant, EPISODE.filter, after=EPISODE.prefix, limit=1)))
