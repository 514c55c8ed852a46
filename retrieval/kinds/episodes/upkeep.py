"""Sees to it that no episode outlives a change to its sources.

A summary is removed before its source is changed, so a crash in between loses only the summary.
An episode may also be written during that change. Whoever writes episodes therefore announces it
and then checks them, and whoever changes a source then looks for an announcement. Whichever is
later sees the other's write.
"""

from collections.abc import Collection, Iterable, Sequence
from itertools import islice
from typing import TypeVar

from executors.drivers.steps import Steps, call
from executors.stores.base import Rows, StateEdit, Store
from executors.stores.rows import Row
from planner.filters import Filter, having
from retrieval.kinds.episodes.stored import (
    THREADS,
    TOPICS,
    Citation,
    fingerprint,
    id_for,
    is_episode,
    joint_fingerprint,
    thread_of,
)
from retrieval.kinds.shelf import BATCH, Shelf
from retrieval.reserved import EPISODE

T = TypeVar("T")

_ANNOUNCEMENT = ("episodes", "written")  # a state row, of which only the revision matters


def episodes_in(
    shelf: Shelf, prefix: str = EPISODE.prefix, where: Filter = Filter()
) -> Steps[list[Row]]:
    return [row for row in (yield from shelf.under(prefix, where)) if is_episode(row.id)]


def rewriting(store: Store, tenant: str, rows: Rows, write: Steps[T]) -> Steps[T]:
    shelf = Shelf(store, tenant)
    announced = yield from _announced(shelf)
    remaining = iter(rows)
    episodes: list[str] = []
    while new := (yield from call(lambda: {row.id: row for row in islice(remaining, BATCH)})):
        episodes += filter(is_episode, new)
        old = yield from shelf.rows(new)
        yield from _withdraw_citing(shelf, (yield from call(_changed, old, new)))
    result = yield from write
    yield from _check_again(shelf, announced, episodes)
    return result


def deleting(store: Store, tenant: str, where: Filter, write: Steps[int]) -> Steps[int]:
    shelf = Shelf(store, tenant)
    announced = yield from _announced(shelf)
    doomed: list[Row] = []
    yield from shelf.scan(where, lambda page: doomed.extend(map(_without_content, page)))
    withdrawn = yield from _withdraw_citing(shelf, doomed)
    deleted = yield from write
    yield from _check_again(shelf, announced, ())
    return deleted + sum(row.id in withdrawn for row in doomed)


def check_all(store: Store, tenant: str) -> Steps[None]:
    """After a write during which the tenant got its first episodes, maybe from that write."""
    shelf = Shelf(store, tenant)
    yield from _announce(shelf, (yield from _announced(shelf)))
    yield from withdraw_stale(shelf, (yield from episodes_in(shelf)))


def withdraw_stale(shelf: Shelf, episodes: Iterable[Row]) -> Steps[None]:
    yield from _withdraw(shelf, (yield from stale_among(shelf, episodes)))


def stale_among(shelf: Shelf, episodes: Iterable[Row]) -> Steps[set[str]]:
    """The ids of those whose sources are not all in the store, as they were."""
    stale = set()
    for episode in episodes:
        if not (yield from _holds(shelf, episode)):
            stale.add(episode.id)
    return stale


def _holds(shelf: Shelf, episode: Row) -> Steps[bool]:
    citation = Citation.of(episode)
    found: list[str] = []

    def take(rows: Iterable[Row]) -> None:
        found.extend(fingerprint(row) for row in rows if citation.covers(row))

    if citation.long_thread is None:
        yield from call(take, (yield from shelf.rows(citation.sources)))
    else:
        yield from shelf.scan(having("thread", "$eq", citation.long_thread), take)
    return joint_fingerprint(found) == citation.fingerprint


def _check_again(shelf: Shelf, before: int | None, written: Sequence[str]) -> Steps[None]:
    announced = yield from _announced(shelf)
    if written:
        yield from _announce(shelf, announced)
    suspects = yield from shelf.rows(written) if announced == before else episodes_in(shelf)
    yield from withdraw_stale(shelf, suspects)


def _announced(shelf: Shelf) -> Steps[int | None]:
    namespace, name = _ANNOUNCEMENT
    state = yield from shelf.store.read_state(shelf.tenant, namespace)
    return state[name].revision if name in state else None


def _announce(shelf: Shelf, announced: int | None) -> Steps[None]:
    # If this loses to someone else's announcement, theirs came after our write and serves as well.
    yield from shelf.store.edit_state(shelf.tenant, [StateEdit(*_ANNOUNCEMENT, announced, True)])


def _withdraw(shelf: Shelf, episodes: Collection[str]) -> Steps[set[str]]:
    """Remove these and the topics that cite them, and return the ids of all."""
    if not episodes:
        return set()
    topics = yield from _withdraw_topics(shelf, episodes)
    yield from shelf.delete(episodes)
    written_meanwhile = yield from _withdraw_topics(shelf, episodes)
    return {*episodes, *topics, *written_meanwhile}


def _withdraw_citing(shelf: Shelf, sources: Sequence[Row]) -> Steps[set[str]]:
    by_episode = yield from call(_by_episode, sources)
    episodes = yield from shelf.rows(by_episode)
    citing = yield from call(
        lambda: [each.id for each in episodes if _cites(each, by_episode[each.id])]
    )
    topics = yield from _withdraw_topics(shelf, [row.id for row in sources if is_episode(row.id)])
    return {*topics, *(yield from _withdraw(shelf, citing))}


def _withdraw_topics(shelf: Shelf, episodes: Collection[str]) -> Steps[list[str]]:
    if not episodes:
        return []
    citing = yield from episodes_in(shelf, TOPICS, having("metadata.sources", "$in", *episodes))
    yield from shelf.delete(topics := [row.id for row in citing])
    return topics


def _by_episode(rows: Iterable[Row]) -> dict[str, list[Row]]:
    grouped: dict[str, list[Row]] = {}
    for row in rows:
        if thread := thread_of(row):
            grouped.setdefault(id_for(THREADS, thread), []).append(row)
    return grouped


def _cites(episode: Row, rows: Iterable[Row]) -> bool:
    return any(map(Citation.of(episode).covers, rows))


def _changed(old: Iterable[Row], new: dict[str, Row]) -> list[Row]:
    return [row for row in old if fingerprint(row) != fingerprint(new[row.id])]


def _without_content(row: Row) -> Row:
    """Enough to tell what cites it, since a filter may match more than memory holds."""
    return row._replace(text="", metadata="{}", terms="", vectors=b"")
