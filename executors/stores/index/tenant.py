"""One tenant's records in memory, and the passes over them."""

import threading
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from executors.errors import StoreError
from executors.found import Entry, Found, TermStatistics
from executors.stores.index.columns import Columns
from executors.stores.index.postings import POSTING_BYTES, Postings
from executors.stores.index.selection import Mask, Slots, highest
from executors.stores.index.table import ROW_BYTES, RowColumns, Table, columns_of
from executors.stores.index.vectors import EXACT_UP_TO, LEAST_COMPACT_DIMENSIONS, VectorIndex
from executors.stores.rows import Row
from executors.vectors import Vectors
from planner.catalog import Catalog, PassKind
from planner.filters import Filter
from planner.plans import Pass
from planner.text.analysis import ANALYSER_VERSION
from planner.text.tokenizer import terms
from planner.times import to_milliseconds

_FIXED_BYTES = 20_000
_ENTRY_BYTES = 1500  # beyond its vectors
_ENTRIES_KEPT = 4096


class Version(NamedTuple):
    """`number` counts a tenant's writes. `epoch` is random, and new if the count restarts."""

    epoch: str
    number: int


class TenantIndex:
    """Thread-safe."""

    def __init__(self, version: Version) -> None:
        self.version = version
        self._lock = threading.Lock()
        self._table = Table()
        self._postings = Postings()
        self._vectors = VectorIndex()
        self._columns = Columns(self._table)
        self._entries: dict[int, Entry] = {}
        self._catalog = store_catalog((), (), (), vectors=False, titles=False)
        self._catalog_is_current = True
        self._size_of_rows = _FIXED_BYTES
        self._torn = False  # a change was interrupted, so its parts disagree

    @property
    def catalog(self) -> Catalog:
        with self._lock:
            if not self._catalog_is_current:
                groups = self._table.groups
                self._catalog = store_catalog(
                    self._table.actors,
                    groups["thread"],
                    self._table.kinds,
                    vectors=bool(self._vectors),
                    titles=bool(groups["title_key"]),
                )
                self._catalog_is_current = True
            return self._catalog

    @property
    def size(self) -> int:
        """An estimate of the bytes held, once as many entries are kept as may be."""
        return self._size_of_rows + self._columns.size

    @property
    def needs_reload(self) -> bool:
        """Whether it is torn, or has so many empty slots that a fresh one is worth its load."""
        return self._torn or len(self._table) > 2 * len(self._table.slots) + 1000

    def load(self, rows: Sequence[Row]) -> None:
        """Add a batch of rows that are not in the index."""
        with self._lock:
            self._add(rows)

    def advance(self, version: Version, changed: Iterable[str], rows: Sequence[Row]) -> None:
        """Catch up to `version`. `rows` are those of the `changed` ids that still exist."""
        with self._lock:
            table = self._table
            present = {
                id: table.row(table.slots[id]).revision for id in changed if id in table.slots
            }
            held = {row.id for row in rows if present.get(row.id) == row.revision}
            try:
                self._remove(present.keys() - held)
                self._add([row for row in rows if row.id not in held])
            except BaseException:  # such as Ctrl-C
                self._torn = True
                raise
            self.version = version

    def revisions(self) -> set[tuple[str, int]]:
        """The id and revision of every record."""
        with self._lock:
            table = self._table
            return {(id, table.row(slot).revision) for id, slot in table.slots.items()}

    def run(
        self, passes: Sequence[Pass], vectors: Mapping[str, Vectors], as_of: datetime | None
    ) -> list[Found]:
        with self._lock:
            # The passes of a round repeat each other's queries and filters.
            queries = {each.query for each in passes if each.kind is PassKind.TEXT}
            by_words = {query: self._by_words(terms(query)) for query in queries}
            near = {query: self._vectors.near(vector) for query, vector in vectors.items()}
            masks: dict[Filter, Mask] = {}
            chosen: list[tuple[list[int], TermStatistics | None, Vectors | None]] = []
            for asked in passes:
                if (allowed := masks.get(asked.filter)) is None:
                    allowed = masks[asked.filter] = self._columns.mask(asked.filter)
                statistics, vector = None, None
                if asked.kind is PassKind.TEXT:
                    scores, statistics = by_words[asked.query]
                    best = highest(scores, allowed, asked.limit, above=0)
                    slots = self._ordered(best, scores[best], asked.limit)
                elif asked.kind is PassKind.VECTOR:
                    shortlist, cosines = near[asked.query](allowed, asked.limit)
                    best = highest(cosines, np.ones(len(cosines), bool), asked.limit)
                    slots = self._ordered(shortlist[best], cosines[best], asked.limit)
                    vector = vectors[asked.query]
                else:
                    slots = self._look_up(asked, allowed)
                chosen.append((slots, statistics, vector))
            entries = self._entries_of({slot for slots, _, _ in chosen for slot in slots})
            found = []
            for slots, statistics, vector in chosen:
                members = list(map(entries.__getitem__, slots))
                current = self._current(members, as_of)
                found.append(Found(members, "index", None, statistics, vector, current))
            return found

    def _by_words(self, wanted: list[str]) -> tuple[NDArray[np.float32], TermStatistics]:
        return self._postings.scores(wanted), self._postings.statistics(wanted)

    def _look_up(self, asked: Pass, allowed: Mask) -> list[int]:
        if asked.kind is PassKind.TITLE:
            return self._titled(asked, allowed)
        if asked.kind is PassKind.NEIGHBOURS:
            return self._neighbours(asked, allowed)
        sign = 1 if asked.kind is PassKind.NEWEST else -1
        times = sign * self._table.times.values
        best = highest(times, allowed, asked.limit)
        return self._ordered(best, times[best], asked.limit, sign)

    def _ordered(self, slots: Slots, scores: NDArray[Any], limit: int, sign: int = 1) -> list[int]:
        """Time settles ties, so that the result does not depend on the order of loading."""
        positions, times = self._table.positions.values[slots], self._table.times.values[slots]
        keys = (positions, times) if sign > 0 else (-positions,)
        best: list[int] = slots[np.lexsort((*keys, scores))[: -limit - 1 : -1]].tolist()
        return best

    def _titled(self, asked: Pass, allowed: Mask) -> list[int]:
        """Longer titles first, as the less likely to be named by chance; then the newest."""
        by_title = self._table.groups["title_key"]
        keys = sorted((key for key in asked.targets if key in by_title), key=len, reverse=True)
        return [slot for key in keys for slot in by_title[key][::-1] if allowed[slot]][
            : asked.limit
        ]

    def _neighbours(self, asked: Pass, allowed: Mask) -> list[int]:
        table, nearby = self._table, []
        anchors = [table.slots[target] for target in asked.targets if target in table.slots]
        entries = self._entries_of(set(anchors))
        for slot in anchors:
            if thread := table.groups["thread"].get(entries[slot].thread or ""):
                at = table.rank(thread, slot)
                nearby += thread[max(at - asked.reach, 0) : at + asked.reach + 1]
        return list(filter(allowed.item, dict.fromkeys(nearby)))[: asked.limit]

    def _current(self, entries: Sequence[Entry], as_of: datetime | None) -> dict[str, Entry]:
        if not (by_key := self._table.groups["key"]):
            return {}
        until = to_milliseconds(as_of) if as_of else None
        latest = {e.key: self._table.latest(by_key[e.key], until) for e in entries if e.key}
        current = self._entries_of({slot for slot in latest.values() if slot is not None})
        return {key: current[slot] for key, slot in latest.items() if slot is not None}

    def _entries_of(self, slots: set[int]) -> Mapping[int, Entry]:
        """A mapping that has these slots, at least."""
        if missing := sorted(slots.difference(self._entries)):
            if len(self._entries) + len(missing) > _ENTRIES_KEPT:
                self._entries, missing = {}, sorted(slots)
            row, vectors = self._table.row, self._vectors.of(missing)
            self._entries.update(
                (s, row(s).entry(v)) for s, v in zip(missing, vectors, strict=True)
            )
        return self._entries

    def _add(self, rows: Sequence[Row]) -> None:
        if not rows:
            return
        columns = columns_of(rows)
        if set(columns["analyser"]) != {ANALYSER_VERSION}:
            columns = columns_of(rows := list(map(Row.up_to_date, rows)))
        self._check_vectors(columns)
        before = self._census()
        self._postings.add(columns["terms"])
        self._vectors.add(columns["passages"], b"".join(columns["vectors"]))
        self._table.add(rows, columns)
        self._note_change(before)

    def _check_vectors(self, columns: RowColumns) -> None:
        shapes = zip(columns["passages"], map(len, columns["vectors"]), strict=True)
        examples = dict(zip(shapes, columns["id"], strict=True))
        sizes = {length / passages: id for (passages, length), id in examples.items() if passages}
        if len({*sizes, 4 * self._vectors.dimensions} - {0}) > 1:
            suspects = " or ".join(map(repr, sizes.values()))
            raise StoreError(f"the store is damaged: record {suspects} has vectors of a wrong size")

    def _remove(self, ids: Iterable[str]) -> None:
        before = self._census()
        removed = dict(map(self._table.remove, ids))
        self._postings.remove({slot: row.terms.split() for slot, row in removed.items()})
        self._columns.forget(list(removed))
        for slot in removed:
            self._entries.pop(slot, None)
        self._note_change(before)

    def _note_change(self, census: tuple[int, ...]) -> None:
        self._catalog_is_current &= self._census() == census
        entry_bytes = _ENTRY_BYTES + 4 * self._vectors.dimensions
        entries = min(len(self._table.slots), _ENTRIES_KEPT) * entry_bytes
        parts = (self._table, self._postings, self._vectors)
        self._size_of_rows = _FIXED_BYTES + sum(part.size for part in parts) + entries

    def _census(self) -> tuple[int, ...]:
        """It changes whenever only adding, or only removing, changes the catalog."""
        table = self._table
        titled = bool(table.groups["title_key"])
        threads = len(table.groups["thread"])
        return len(table.actors), len(table.kinds), threads, titled, bool(self._vectors)


def store_catalog(
    actors: Iterable[str],
    threads: Iterable[str],
    kinds: Iterable[str],
    *,
    vectors: bool,
    titles: bool,
) -> Catalog:
    """The catalog of a tenant in one of our stores: every pass that could find something."""
    thread_names = frozenset(threads)
    useful = {PassKind.VECTOR: vectors, PassKind.TITLE: titles, PassKind.NEIGHBOURS: thread_names}
    passes = [kind for kind in PassKind if useful.get(kind, True)]
    return Catalog(
        actors=frozenset(actors), threads=thread_names, kinds=frozenset(kinds), passes=passes
    )


def estimated_size(records: int, terms: int, content: int, vectors: int, dimensions: int) -> int:
    """Roughly an index's `size`. `content` is the bytes of text, terms, metadata and vectors."""
    floats = 4 * vectors * dimensions
    compact = vectors > EXACT_UP_TO and dimensions >= LEAST_COMPACT_DIMENSIONS
    # A byte and a sign bit for each number, or floats with some room to grow.
    matrix = (floats // 4 if compact else floats) * 9 // 8
    entries = min(records, _ENTRIES_KEPT) * (_ENTRY_BYTES + 4 * dimensions)
    rows = records * ROW_BYTES + content - floats
    return _FIXED_BYTES + rows + terms * POSTING_BYTES + matrix + entries
