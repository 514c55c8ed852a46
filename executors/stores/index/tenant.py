"""One tenant's records in memory, and the passes over them."""

import threading
from bisect import bisect_left, bisect_right, insort
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from executors.found import Entry, Found, Vectors
from executors.stores.index.columns import Columns, Mask
from executors.stores.index.growing import Growing
from executors.stores.index.postings import PAIR_BYTES, Postings
from executors.stores.index.vectors import VectorIndex
from executors.stores.rows import Row, to_milliseconds
from planner.catalog import Catalog, PassKind
from planner.plans import Pass
from planner.text import terms

_ROW_BYTES = 700  # the tuple, its small fields, and its places in the look-up tables
_ENTRY_BYTES = 1500  # likewise, beyond the vectors
_ENTRIES_KEPT = 4096

Place = tuple[int, int, int]  # time, position, slot


class Version(NamedTuple):
    """`number` counts a tenant's writes. `epoch` is random, and new if the count restarts."""

    epoch: str
    number: int


class TenantIndex:
    """Thread-safe. A record gets a new slot with each write; removal leaves its slot empty."""

    def __init__(self, version: Version) -> None:
        self.version = version
        self.catalog = Catalog()
        self._lock = threading.Lock()
        self._rows: list[Row | None] = []
        self._slots: dict[str, int] = {}
        self._alive = Growing(bool)
        self._times = Growing(np.int64)
        self._positions = Growing(np.int64)
        self._postings = Postings()
        self._vectors = VectorIndex()
        self._columns = Columns(self._rows, self._times)
        self._actors: Counter[str] = Counter()
        self._groups: dict[str, dict[str, list[Place]]] = {"thread": {}, "key": {}, "title_key": {}}
        self._entries: dict[int, Entry] = {}
        self._row_bytes = 0
        self._names_changed = True
        self._refresh_catalog()

    @property
    def size(self) -> int:
        """An estimate of the bytes held."""
        entry_bytes = _ENTRY_BYTES + self._vectors.size // max(len(self._rows), 1)
        entries = min(len(self._slots), _ENTRIES_KEPT) * entry_bytes
        return self._row_bytes + self._postings.size + self._vectors.size + entries

    @property
    def wasteful(self) -> bool:
        """Whether so many slots are empty that a fresh index would be worth its load."""
        return len(self._rows) > 2 * len(self._slots) + 1000

    def load(self, rows: Sequence[Row]) -> None:
        """Add a batch of rows that are not in the index."""
        with self._lock:
            self._add(rows)
            self._refresh_catalog()

    def advance(self, version: Version, changed: Iterable[str], rows: Sequence[Row]) -> None:
        """Catch up to `version`. `rows` are those of the `changed` ids that still exist."""
        with self._lock:
            held = {row.id for row in rows if self._revision(row.id) == row.revision}
            self._remove(id for id in changed if id not in held)
            self._add([row for row in rows if row.id not in held])
            self._refresh_catalog()
            self.version = version

    def revisions(self) -> set[tuple[str, int]]:
        """The id and revision of every record."""
        with self._lock:
            return {(row.id, row.revision) for row in self._rows if row}

    def run(
        self, passes: Sequence[Pass], vectors: Mapping[str, Vectors], as_of: datetime | None
    ) -> list[Found]:
        with self._lock:
            cosines = {query: self._vectors.scores(vector) for query, vector in vectors.items()}
            return [self._run(each, vectors, cosines, as_of) for each in passes]

    def _run(
        self,
        asked: Pass,
        vectors: Mapping[str, Vectors],
        cosines: Mapping[str, NDArray[np.float32]],
        as_of: datetime | None,
    ) -> Found:
        allowed = self._alive.values
        if asked.filter:
            allowed = allowed & self._columns.mask(asked.filter)
        statistics = query_vector = None
        match asked.kind:
            case PassKind.TEXT:
                wanted = terms(asked.query)
                statistics, scores = (
                    self._postings.statistics(wanted),
                    self._postings.scores(wanted),
                )
                slots = self._best(scores, allowed & (scores > 0), asked.limit)
            case PassKind.VECTOR:
                query_vector, scores = vectors[asked.query], cosines[asked.query]
                slots = self._best(scores, allowed & np.isfinite(scores), asked.limit)
            case PassKind.NEWEST:
                slots = self._best(self._times.values, allowed, asked.limit)
            case PassKind.OLDEST:
                slots = self._best(-self._times.values, allowed, asked.limit, ties=-1)
            case PassKind.TITLE:
                slots = self._titled(asked, allowed)
            case PassKind.NEIGHBOURS:
                slots = self._neighbours(asked, allowed)
        entries = [self._entry(slot) for slot in slots]
        current = self._current({entry.key for entry in entries if entry.key}, as_of)
        return Found(entries, "index", None, statistics, query_vector, current)

    def _best(self, scores: NDArray[Any], allowed: Mask, limit: int, ties: int = 1) -> list[int]:
        """Time settles ties, so that the result does not depend on the order of loading."""
        slots = np.flatnonzero(allowed)
        if len(slots) > limit:
            among = scores[slots]
            slots = slots[among >= np.partition(among, -limit)[-limit]]
        keys = (ties * self._positions.values[slots], ties * self._times.values[slots])
        best: list[int] = slots[np.lexsort((*keys, scores[slots]))[: -limit - 1 : -1]].tolist()
        return best

    def _titled(self, asked: Pass, allowed: Mask) -> list[int]:
        """Longer titles first, as the less likely to be named by chance; then the newest."""
        by_title = self._groups["title_key"]
        places = [(len(key), *place) for key in asked.targets for place in by_title.get(key, ())]
        return [slot for *_, slot in sorted(places, reverse=True) if allowed[slot]][: asked.limit]

    def _neighbours(self, asked: Pass, allowed: Mask) -> list[int]:
        found: dict[int, None] = {}
        for slot in (self._slots[target] for target in asked.targets if target in self._slots):
            row = self._row(slot)
            if row.thread is not None:
                thread = self._groups["thread"][row.thread]
                at = bisect_left(thread, (row.time, row.position, slot))
                nearby = thread[max(at - asked.reach, 0) : at + asked.reach + 1]
                found.update((near, None) for _, _, near in nearby if allowed[near])
        return list(found)[: asked.limit]

    def _current(self, keys: Iterable[str], as_of: datetime | None) -> dict[str, Entry]:
        current = {}
        for key in keys:
            places = self._groups["key"][key]
            end = len(places)
            if as_of:
                end = bisect_right(places, to_milliseconds(as_of), key=lambda place: place[0])
            if end:
                current[key] = self._entry(places[end - 1][2])
        return current

    def _entry(self, slot: int) -> Entry:
        if (entry := self._entries.get(slot)) is None:
            if len(self._entries) >= _ENTRIES_KEPT:
                self._entries.clear()
            entry = self._entries[slot] = self._row(slot).entry(self._vectors.of(slot))
        return entry

    def _row(self, slot: int) -> Row:
        row = self._rows[slot]
        assert row is not None
        return row

    def _revision(self, id: str) -> int | None:
        return self._row(self._slots[id]).revision if id in self._slots else None

    def _add(self, added: Sequence[Row]) -> None:
        rows = [row.up_to_date() for row in added]
        self._names_changed |= not self._vectors
        self._postings.add([row.terms.split() for row in rows])
        self._vectors.add([row.passages for row in rows], b"".join(row.vectors for row in rows))
        self._alive.extend(np.ones(len(rows), bool))
        self._times.extend([row.time for row in rows])
        self._positions.extend([row.position for row in rows])
        for slot, row in enumerate(rows, len(self._rows)):
            self._rows.append(Row._make((*row[:-1], b"")))  # the vector index has its vectors
            self._slots[row.id] = slot
            self._row_bytes += _weight(row)
            if row.actor is not None:
                self._names_changed |= row.actor not in self._actors
                self._actors[row.actor] += 1
            for field, groups in self._groups.items():
                if (name := getattr(row, field)) is not None:
                    self._names_changed |= name not in groups
                    insort(groups.setdefault(name, []), (row.time, row.position, slot))

    def _remove(self, ids: Iterable[str]) -> None:
        slots = [self._slots.pop(id) for id in ids if id in self._slots]
        self._postings.remove({slot: self._row(slot).terms.split() for slot in slots})
        for slot in slots:
            row = self._row(slot)
            self._rows[slot] = None
            self._alive.values[slot] = False
            self._entries.pop(slot, None)
            self._row_bytes -= _weight(row)
            if row.actor is not None:
                self._actors[row.actor] -= 1
                if not self._actors[row.actor]:
                    del self._actors[row.actor]
                    self._names_changed = True
            for field, groups in self._groups.items():
                if (name := getattr(row, field)) is not None:
                    del groups[name][bisect_left(groups[name], (row.time, row.position, slot))]
                    if not groups[name]:
                        del groups[name]
                        self._names_changed = True

    def _refresh_catalog(self) -> None:
        if self._names_changed:
            self.catalog = store_catalog(
                self._actors,
                self._groups["thread"],
                vectors=bool(self._vectors),
                titles=bool(self._groups["title_key"]),
            )
            self._names_changed = False


def store_catalog(
    actors: Iterable[str], threads: Iterable[str], *, vectors: bool, titles: bool
) -> Catalog:
    """The catalog of a tenant in one of our stores: every pass that could find something."""
    thread_names = frozenset(threads)
    useful = {PassKind.VECTOR: vectors, PassKind.TITLE: titles, PassKind.NEIGHBOURS: thread_names}
    passes = [kind for kind in PassKind if useful.get(kind, True)]
    return Catalog(actors=frozenset(actors), threads=thread_names, passes=passes)


def estimated_size(records: int, terms: int, content: int) -> int:
    """Roughly an index's `size`, from the bytes of its text, terms, metadata and vectors."""
    entries = min(records, _ENTRIES_KEPT) * (_ENTRY_BYTES + content // max(records, 1))
    return records * _ROW_BYTES + terms * PAIR_BYTES + content + entries


def _weight(row: Row) -> int:
    return _ROW_BYTES + len(row.text) + len(row.terms) + len(row.metadata)
