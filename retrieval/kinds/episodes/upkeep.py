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
from executors.stores.base import Rows, StateEdit
from executors.stores.rows import Row
from planner.filters import Filter, having
from retrieval.backend.records import BATCH, TenantRecords
from retrieval.kinds.episodes.stored import (
    EPISODE,
    THREADS,
    TOPICS,
    Citation,
    fingerprint,
    id_for,
    is_episode,
    joint_fingerprint,
    thread_of,
)

T = TypeVar("T")

_ANNOUNCEMENT = ("episodes", "written")  # a state row, of which only the revision matters


def episodes_in(
    records: TenantRecords, prefix: str = EPISODE.prefix, where: Filter = Filter()
) -> Steps[list[Row]]:
    return [row for row in (yield from records.with_prefix(prefix, where)) if is_episode(row.id)]


def rewriting(records: TenantRecords, rows: Rows, write: Steps[T]) -> Steps[T]:
    announced = yield from _announced(records)
    remaining = iter(rows)
    episodes: list[str] = []
    while new := (yield from call(lambda: {row.id: row for row in islice(remaining, BATCH)})):
        episodes += filter(is_episode, new)
        old = yield from records.with_ids(new)
        yield from _withdraw_citing(records, (yield from call(_changed, old, new)))
    result = yield from write
    yield from _check_again(records, announced, episodes)
    return result


def deleting(records: TenantRecords, where: Filter, write: Steps[int]) -> Steps[int]:
    announced = yield from _announced(records)
    doomed: list[Row] = []
    yield from records.scan(lambda page: doomed.extend(map(_without_content, page)), where)
    withdrawn = yield from _withdraw_citing(records, doomed)
    deleted = yield from write
    yield from _check_again(records, announced, ())
    return deleted + sum(row.id in withdrawn for row in doomed)


def first_written(records: TenantRecords) -> Steps[None]:
    """After a write during which the tenant got its first episodes, maybe from that write."""
    yield from _announce(records, (yield from _announced(records)))
    yield from withdraw_stale(records, (yield from episodes_in(records)))


def withdraw_stale(records: TenantRecords, episodes: Iterable[Row]) -> Steps[None]:
    yield from _withdraw(records, (yield from stale_among(records, episodes)))


def stale_among(records: TenantRecords, episodes: Iterable[Row]) -> Steps[set[str]]:
    """The ids of those whose sources are not all in the store, as they were."""
    stale = set()
    for episode in episodes:
        if not (yield from _holds(records, episode)):
            stale.add(episode.id)
    return stale


def _holds(records: TenantRecords, episode: Row) -> Steps[bool]:
    citation = Citation.of(episode)
    found: list[str] = []

    def take(rows: Iterable[Row]) -> None:
        found.extend(fingerprint(row) for row in rows if citation.covers(row))

    if citation.long_thread is None:
        yield from call(take, (yield from records.with_ids(citation.sources)))
    else:
        yield from records.scan(take, having("thread", "$eq", citation.long_thread))
    return joint_fingerprint(found) == citation.fingerprint


def _check_again(records: TenantRecords, before: int | None, written: Sequence[str]) -> Steps[None]:
    announced = yield from _announced(records)
    if written:
        yield from _announce(records, announced)
    suspects = yield from records.with_ids(written) if announced == before else episodes_in(records)
    yield from withdraw_stale(records, suspects)


def _announced(records: TenantRecords) -> Steps[int | None]:
    namespace, name = _ANNOUNCEMENT
    state = yield from records.store.read_state(records.tenant, namespace)
    return state[name].revision if name in state else None


def _announce(records: TenantRecords, announced: int | None) -> Steps[None]:
    # If this loses to someone else's announcement, theirs came after our write and serves as well.
    yield from records.store.edit_state(
        records.tenant, [StateEdit(*_ANNOUNCEMENT, announced, True)]
    )


def _withdraw(records: TenantRecords, episodes: Collection[str]) -> Steps[set[str]]:
    """Remove these and the topics that cite them, and return the ids of all."""
    if not episodes:
        return set()
    topics = yield from _withdraw_topics(records, episodes)
    yield from records.delete(episodes)
    written_meanwhile = yield from _withdraw_topics(records, episodes)
    return {*episodes, *topics, *written_meanwhile}


def _withdraw_citing(records: TenantRecords, sources: Sequence[Row]) -> Steps[set[str]]:
    by_episode = yield from call(_by_episode, sources)
    episodes = yield from records.with_ids(by_episode)
    citing = yield from call(
        lambda: [each.id for each in episodes if _cites(each, by_episode[each.id])]
    )
    topics = yield from _withdraw_topics(records, [row.id for row in sources if is_episode(row.id)])
    return {*topics, *(yield from _withdraw(records, citing))}


def _withdraw_topics(records: TenantRecords, episodes: Collection[str]) -> Steps[list[str]]:
    if not episodes:
        return []
    citing = yield from episodes_in(records, TOPICS, having("metadata.sources", "$in", *episodes))
    yield from records.delete(topics := [row.id for row in citing])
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
