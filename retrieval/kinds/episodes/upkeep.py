"""The write hooks of episodes: a summary is removed when one of its sources changes or is deleted.

The summary goes before the source is changed, so a crash in between loses only the summary.

Another client may write an episode during that change. So a writer of episodes touches a marker
row and then checks its episodes, and a writer of sources afterwards checks all episodes if the
marker has moved. Whichever of the two is later sees the other's write.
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

_MARKER = ("episodes", "written")  # a state row, of which only the revision matters


def episodes_in(
    records: TenantRecords, prefix: str = EPISODE.prefix, where: Filter = Filter()
) -> Steps[list[Row]]:
    return [row for row in (yield from records.with_prefix(prefix, where)) if is_episode(row.id)]


def rewriting(records: TenantRecords, rows: Rows, write: Steps[T]) -> Steps[T]:
    revision = yield from _marker_revision(records)
    remaining = iter(rows)
    episodes: list[str] = []
    while new := (yield from call(lambda: {row.id: row for row in islice(remaining, BATCH)})):
        episodes += filter(is_episode, new)
        old = yield from records.with_ids(new)
        yield from _remove_citing(records, (yield from call(_changed, old, new)))
    result = yield from write
    yield from _check_again(records, revision, episodes)
    return result


def deleting(records: TenantRecords, where: Filter, write: Steps[int]) -> Steps[int]:
    revision = yield from _marker_revision(records)
    matching: list[Row] = []
    yield from records.scan(lambda page: matching.extend(map(_without_content, page)), where)
    removed = yield from _remove_citing(records, matching)
    deleted = yield from write
    yield from _check_again(records, revision, ())
    return deleted + sum(row.id in removed for row in matching)


def first_written(records: TenantRecords) -> Steps[None]:
    """Check every episode. The write that has just ended may itself have stored them."""
    yield from _touch_marker(records, (yield from _marker_revision(records)))
    yield from remove_stale(records, (yield from episodes_in(records)))


def remove_stale(records: TenantRecords, episodes: Iterable[Row]) -> Steps[None]:
    yield from _remove(records, (yield from stale_among(records, episodes)))


def stale_among(records: TenantRecords, episodes: Iterable[Row]) -> Steps[set[str]]:
    """The ids of the episodes whose sources have changed or been deleted."""
    stale = set()
    for episode in episodes:
        if not (yield from _is_current(records, episode)):
            stale.add(episode.id)
    return stale


def _is_current(records: TenantRecords, episode: Row) -> Steps[bool]:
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
    revision = yield from _marker_revision(records)
    if written:
        yield from _touch_marker(records, revision)
    suspects = yield from records.with_ids(written) if revision == before else episodes_in(records)
    yield from remove_stale(records, suspects)


def _marker_revision(records: TenantRecords) -> Steps[int | None]:
    namespace, name = _MARKER
    state = yield from records.store.read_state(records.tenant, namespace)
    return state[name].revision if name in state else None


def _touch_marker(records: TenantRecords, revision: int | None) -> Steps[None]:
    # A conflict is harmless: another client touched the marker after our write, which serves too.
    yield from records.store.edit_state(records.tenant, [StateEdit(*_MARKER, revision, True)])


def _remove(records: TenantRecords, episodes: Collection[str]) -> Steps[set[str]]:
    """Remove these episodes and the topics that cite them, and return all their ids."""
    if not episodes:
        return set()
    topics = yield from _remove_topics(records, episodes)
    yield from records.delete(episodes)
    written_meanwhile = yield from _remove_topics(records, episodes)
    return {*episodes, *topics, *written_meanwhile}


def _remove_citing(records: TenantRecords, sources: Sequence[Row]) -> Steps[set[str]]:
    by_episode = yield from call(_by_episode, sources)
    episodes = yield from records.with_ids(by_episode)
    citing = yield from call(
        lambda: [each.id for each in episodes if _cites(each, by_episode[each.id])]
    )
    topics = yield from _remove_topics(records, [row.id for row in sources if is_episode(row.id)])
    return {*topics, *(yield from _remove(records, citing))}


def _remove_topics(records: TenantRecords, episodes: Collection[str]) -> Steps[list[str]]:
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
    """Only the fields that citations need, since a filter may match more than fits in memory."""
    return row._replace(text="", metadata="{}", terms="", vectors=b"")
