"""The stored format of an episode: its record's id, and how it cites its sources."""

import json
import re
from collections.abc import Collection, Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple

from xxhash import xxh3_128_hexdigest

from executors.records import Record
from executors.stores.rows import Row
from planner.fields import PUBLIC, Visibility
from planner.times import from_milliseconds
from retrieval.backend.kind import Reserved

EPISODE = Reserved("episode")
THREADS = f"{EPISODE.prefix}thread:"
TOPICS = f"{EPISODE.prefix}topic:"

_ID = re.compile(f"(?:{THREADS}|{TOPICS})[0-9a-f]{{32}}")
_LISTED_SOURCES = 1000
_LISTED_CHARACTERS = 200_000  # of JSON; leaves the other metadata room within a record's limit


class Readership(NamedTuple):
    """The same viewers see all the records that have one access, and so may see their summary."""

    visibility: str = PUBLIC
    audience: tuple[str, ...] = ()
    owner: str | None = None  # only if they are private

    @classmethod
    def of(cls, row: Row) -> "Readership":
        if row.visibility is None:
            return _EVERYONE
        owner = row.owner if row.visibility == Visibility.PRIVATE else None
        return cls(row.visibility, tuple(sorted(row.listed("audience"))), owner)


_EVERYONE = Readership()


class Citation(NamedTuple):
    """The sources that an episode's metadata names. They must have the episode's own access."""

    sources: frozenset[str]
    fingerprint: str
    long_thread: str | None  # with too many sources to list: this thread's records up to `until`
    until: int
    access: Readership

    @classmethod
    def of(cls, episode: Row) -> "Citation":
        """Unreadable metadata gives a citation that matches no sources, so the episode is stale."""
        access = Readership.of(episode)
        match json.loads(episode.metadata):
            case {"sources": list(ids), "records": int(count), "fingerprint": str(digest)} as rest:
                thread = str(rest.get("thread")) if count > len(ids) else None
                return cls(frozenset(map(str, ids)), digest, thread, episode.time, access)
        return cls(frozenset(), "", None, episode.time, access)

    def covers(self, row: Row) -> bool:
        is_cited = row.id in self.sources or (
            self.long_thread is not None
            and thread_of(row) == self.long_thread
            and row.time <= self.until
        )
        return is_cited and Readership.of(row) == self.access


def id_for(prefix: str, name: str) -> str:
    return prefix + xxh3_128_hexdigest(name.encode())


def thread_id(thread: str, access: Readership) -> str:
    """The id of the episode for those of a thread's records that have this access."""
    return id_for(THREADS, thread if access == _EVERYONE else f"{thread}\0{json.dumps(access)}")


def is_episode(id: str) -> bool:
    return _ID.fullmatch(id) is not None


def thread_of(row: Row) -> str | None:
    """The thread whose episode summarises this row. The library's own records have none."""
    of_another_kind = row.kind != EPISODE.kind and row.id.startswith(Reserved(row.kind).prefix)
    return None if of_another_kind or is_episode(row.id) else row.thread


def fingerprint(row: Row) -> str:
    """A hash of the fields that a summary can draw on. Export and `reembed` do not change it."""
    labels = [row.actor, row.thread, row.title, row.kind, row.key, row.source]
    content = [row.id, row.time, row.text, *labels, json.loads(row.metadata)]
    content += [row.expires] * (row.expires is not None)
    content += [Readership.of(row)] * (row.visibility is not None)
    return xxh3_128_hexdigest(json.dumps(content, sort_keys=True).encode())


def joint_fingerprint(fingerprints: Iterable[str]) -> str:
    return xxh3_128_hexdigest("".join(sorted(fingerprints)).encode())


def episode_record(id: str, text: str, sources: Sequence[Row], quoted: Collection[str]) -> Record:
    """Dated by its last source, so that `as_of` never shows what was said later.

    It has its sources' access, and expires with the first of them to do so.
    """
    thread = thread_of(sources[0])
    metadata = {
        "level": 1 if thread else 2,
        **({"thread": thread} if thread else {}),
        "sources": _listed([row.id for row in sources], quoted),
        "records": len(sources),
        "fingerprint": joint_fingerprint(map(fingerprint, sources)),
    }
    time = from_milliseconds(max(row.time for row in sources))
    expiries = (from_milliseconds(row.expires) for row in sources if row.expires is not None)
    return Record(
        id=id,
        text=text,
        time=time,
        title=thread,
        kind=EPISODE.kind,
        expires=min(expiries, default=None),
        metadata=metadata,
        **Readership.of(sources[0])._asdict(),
    )


def _listed(ids: Sequence[str], quoted: Collection[str]) -> list[str]:
    """The ids that fit in metadata, in their order. Quoted records have priority."""
    ranked = sorted(ids, key=lambda id: id not in quoted)[:_LISTED_SOURCES]
    sizes = accumulate(len(json.dumps(id, ensure_ascii=False)) + len(", ") for id in ranked)
    kept = {id for id, size in zip(ranked, sizes, strict=True) if size <= _LISTED_CHARACTERS}
    return [id for id in ids if id in kept]
