"""The write hooks of episodes: a summary is removed when one of its sources changes or is deleted.

The summary goes before the source is changed, so a crash in between loses only the summary.

Another client may write an episode during that change. So a writer of episodes touches a marker
row and then checks its episodes, and a writer of sources afterwards checks all episodes if the
marker has moved. Whichever of the two is later sees the other's write.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import islice
from typing import TypeVar

from executors.drivers.steps import Steps, call
from executors.stores.base import Rows, StateEdit
from executors.stores.rows import Row
from planner.filters import Filter, having
from retrieval.backend.tenant_store import BATCH, TenantStore
from retrieval.kinds.episodes import stored
from retrieval.kinds.episodes.stored import EPISODE, Citation, Readership, fingerprint, is_episode

T = TypeVar("T")

_MARKER = ("episodes", "written")  # a state row, of which only the revision matters


def episodes_in(
    store: TenantStore, prefix: str = EPISODE.prefix, where: Filter = Filter()
) -> Steps[list[Row]]:
    return [row for row in (yield from store.with_prefix(prefix, where)) if is_episode(row.id)]


def rewriting(store: TenantStore, rows: Rows, write: Steps[T]) -> Steps[T]:
    revision = yield from _marker_revision(store)
    remaining = iter(rows)
    episodes: list[str] = []
    while new := (yield from call(lambda: {row.id: row for row in islice(remaining, BATCH)})):
        episodes += filter(is_episode, new)
        old = yield from store.with_ids(new)
        yield from _remove_citing(store, (yield from call(_changed, old, new)))
    result = yield from write
    yield from _check_again(store, revision, episodes)
    return result


def deleting(store: TenantStore, where: Filter, write: Steps[int]) -> Steps[int]:
    revision = yield from _marker_revision(store)
    matching: list[Row] = []
    yield from store.scan(lambda page: matching.extend(map(_without_content, page)), where)
    removed = yield from _remove_citing(store, matching)
    deleted = yield from write
    yield from _check_again(store, revision, ())
    return deleted + sum(row.id in removed for row in matching)


def first_written(store: TenantStore) -> Steps[None]:
    """Check every episode. The write that has just ended may itself have stored them."""
    yield from _touch_marker(store, (yield from _marker_revision(store)))
    yield from remove_stale(store, (yield from episodes_in(store)))


def remove_stale(store: TenantStore, episodes: Iterable[Row]) -> Steps[None]:
    yield from _remove(store, (yield from stale_among(store, episodes)))


def stale_among(store: TenantStore, episodes: Iterable[Row]) -> Steps[set[str]]:
    """The ids of the episodes whose sources have changed or been deleted."""
    stale = set()
    for episode in episodes:
        if not (yield from _is_current(store, episode)):
            stale.add(episode.id)
    return stale


def _is_current(store: TenantStore, episode: Row) -> Steps[bool]:
    store = replace(store, now=None)  # an expired source counts as deleted
    citation = Citation.of(episode)
    found: list[str] = []

    def take(rows: Iterable[Row]) -> None:
        found.extend(fingerprint(row) for row in rows if citation.covers(row))

    if citation.long_thread is None:
        yield from call(take, (yield from store.with_ids(citation.sources)))
    else:
        yield from store.scan(take, having("thread", "$eq", citation.long_thread))
    return stored.joint_fingerprint(found) == citation.fingerprint


def _check_again(store: TenantStore, before: int | None, written: Sequence[str]) -> Steps[None]:
    """After a write, check the episodes `written`, or all episodes if the marker has moved."""
    revision = yield from _marker_revision(store)
    if written:
        yield from _touch_marker(store, revision)
    suspects = yield from store.with_ids(written) if revision == before else episodes_in(store)
    yield from remove_stale(store, suspects)


def _marker_revision(store: TenantStore) -> Steps[int | None]:
    namespace, name = _MARKER
    state = yield from store.state_rows(namespace)
    return state[name].revision if name in state else None


def _touch_marker(store: TenantStore, revision: int | None) -> Steps[None]:
    # A conflict is harmless: it means that another client touched the marker after our write.
    yield from store.edit_state([StateEdit(*_MARKER, revision, True)])


def _remove(store: TenantStore, episodes: Collection[str]) -> Steps[set[str]]:
    """Remove these episodes and the topics that cite them, and return all their ids."""
    if not episodes:
        return set()
    topics = yield from _remove_topics(store, episodes)
    yield from store.delete(episodes)
    written_meanwhile = yield from _remove_topics(store, episodes)
    return {*episodes, *topics, *written_meanwhile}


def _remove_citing(store: TenantStore, sources: Sequence[Row]) -> Steps[set[str]]:
    """Remove the episodes and topics that cite these rows, and return their ids."""
    by_episode = yield from call(_by_episode, sources)
    episodes = yield from store.with_ids(by_episode)
    citing = (row.id for row in episodes if any(map(Citation.of(row).covers, by_episode[row.id])))
    stale = yield from call(list, citing)
    topics = yield from _remove_topics(store, [row.id for row in sources if is_episode(row.id)])
    return {*topics, *(yield from _remove(store, stale))}


def _remove_topics(store: TenantStore, episodes: Collection[str]) -> Steps[list[str]]:
    if not episodes:
        return []
    where = having("metadata.sources", "$in", *episodes)
    citing = yield from episodes_in(store, stored.TOPICS, where)
    yield from store.delete(topics := [row.id for row in citing])
    return topics


def _by_episode(rows: Iterable[Row]) -> dict[str, list[Row]]:
    grouped: dict[str, list[Row]] = {}
    for row in rows:
        if thread := stored.thread_of(row):
            grouped.setdefault(stored.thread_id(thread, Readership.of(row)), []).append(row)
    return grouped


def _changed(old: Iterable[Row], new: dict[str, Row]) -> list[Row]:
    return [row for row in old if fingerprint(row) != fingerprint(new[row.id])]


def _without_content(row: Row) -> Row:
    """Only the fields that citations need, since a filter may match more than fits in memory."""
    return row._replace(text="", metadata="{}", terms="", vectors=b"")
