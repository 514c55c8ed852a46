"""One tenant's records in memory, and the passes over them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

from executors.arrays import Integers, Mask
from executors.forking import fork_safe_lock
from executors.stores.index.expiry import Clock, Expiries
from executors.stores.index.filtering import FilterIndex
from executors.stores.index.groups import Groups
from executors.stores.index.sight import Sight
from executors.stores.results import PassResult
from executors.stores.rows import NO_TIME, Row
from executors.stores.table.postings import POSTING_BYTES
from executors.stores.table.records import (
    ROW_BYTES,
    UNPACKED_BYTES,
    UNPACKED_ROWS,
    RecordTable,
    StoredRow,
    unpacked,
)
from executors.stores.table.selection import among_highest, highest
from executors.stores.table.vectors import EXACT_UP_TO, LEAST_COMPACT_DIMENSIONS
from executors.vectors import Vectors
from planner.catalog import Catalog, PassKind, useful_passes
from planner.plans import Pass
from planner.text.tokenizer import terms
from planner.times import to_milliseconds
from planner.visibility import Viewer

_FIXED_BYTES = 20_000
_MOST_TESTED = 50  # new rows; with more, a viewer's filter is run on the whole table
_SIGHTS_KEPT = 64
# A rewrite or a deletion leaves an empty row, which holds memory and is scanned by every search.
# Reloading at this share comes to four rows read for each such write.
_EMPTY_SHARE = 0.2
_FEW_EMPTY_ROWS = 50  # not worth a reload, however small the tenant


class Version(NamedTuple):
    """Names one state of a tenant's data."""

    epoch: str  # random, and new if the count restarts
    number: int  # counts the tenant's writes
    stamp: str = ""  # random for each write: after a backup is restored, numbers are used again
    expired: int = NO_TIME  # in a view's version: the latest expiry that has passed


class TenantIndex:
    """A table of the tenant's records, with what it takes to search them. Thread-safe."""

    def __init__(self, version: Version, clock: Clock | None = None) -> None:
        self.version = version
        self._expiries = Expiries(clock)
        self._lock = fork_safe_lock()
        self._table = table = RecordTable(compact=True)
        self._filters = FilterIndex(table)
        self._groups = {
            field: Groups(table, table.labels[field]) for field in ("thread", "key", "title_key")
        }
        self._catalog: Catalog | None = None  # made when first needed
        self._sights: LRUCache[Viewer, tuple[int, Sight]] = LRUCache(_SIGHTS_KEPT)
        self._changes = 0  # a sight is kept with this count, and is out of date once it has risen
        self._table_size = 0
        self._torn = False  # a change was interrupted, so the parts of the index disagree

    @property
    def catalog(self) -> Catalog:
        with self._lock:
            if self._catalog is None:
                labels = self._table.labels
                self._catalog = store_catalog(
                    *(labels[field].in_use() for field in ("actor", "thread", "kind")),
                    vectors=bool(self._table.vectors),
                    titles=bool(labels["title_key"]),
                )
            return self._catalog

    def catalog_for(self, viewer: Viewer | None) -> Catalog:
        with self._lock:
            sight = self._sight(viewer)
        return sight.catalog if sight else self.catalog

    @property
    def size(self) -> int:
        """An estimate of the bytes held."""
        masks = len(self._sights) * len(self._table)
        return _FIXED_BYTES + self._table_size + self._filters.size + masks

    @property
    def needs_reload(self) -> bool:
        """Whether it is no longer right, or so many rows are empty that reloading pays."""
        rows = len(self._table)
        is_sparse = rows - len(self._table.row_of) > max(_EMPTY_SHARE * rows, _FEW_EMPTY_ROWS)
        return self._torn or is_sparse or self._expiries.clock_went_back

    def load(self, records: Sequence[Row]) -> None:
        """Add a batch of records that are not in the index."""
        with self._lock:
            self._change((), records)

    def advance(self, version: Version, changed: Iterable[str], records: Sequence[Row]) -> None:
        """Catch up to `version`. `records` are those of the `changed` ids that still exist."""
        with self._lock:
            indexed = self._revisions(filter(self._table.row_of.__contains__, changed))
            same = {each.id for each in records if indexed.get(each.id) == each.revision}
            try:
                self._change(indexed.keys() - same, [x for x in records if x.id not in same])
            except BaseException:  # such as Ctrl-C
                self._torn = True
                raise
            self.version = version

    def drop_expired(self) -> int:
        """Remove the records that have expired, and return the latest expiry that has passed."""
        with self._lock:
            try:
                if due := self._expiries.take_due():
                    stored = filter(None, map(self._table.stored.__getitem__, due))
                    self._change([unpacked(each).id for each in stored], ())
            except BaseException:
                self._torn = True
                raise
            return self._expiries.latest_passed

    def ids_at(self, positions: Sequence[int]) -> list[str]:
        """The ids of the records at these positions. A change log names deleted records so."""
        if not positions:
            return []
        with self._lock:
            table = self._table
            rows = np.flatnonzero(np.isin(table.positions.values, positions) & table.alive.values)
            return [unpacked(table.stored[row]).id for row in rows.tolist()]

    def revisions(self) -> set[tuple[str, int]]:
        """The id and revision of every record."""
        with self._lock:
            return set(self._revisions(self._table.row_of).items())

    def run(
        self,
        passes: Sequence[Pass],
        vectors: Mapping[str, Vectors],
        as_of: datetime | None,
        viewer: Viewer | None = None,
    ) -> list[PassResult]:
        table, results = self._table, []
        with self._lock:
            subset = sight.rows if (sight := self._sight(viewer)) else None
            visible = subset.mask if subset else None
            # The passes of a round repeat each other's queries, so each is scored once.
            queries = {each.query: None for each in passes if each.kind is PassKind.TEXT}
            if queries:
                wanted = [list(dict.fromkeys(terms(query))) for query in queries]
                scored, round_statistics = table.postings.search(wanted, subset)
                by_words = dict(zip(queries, scored, strict=True))
            near = {query: table.vectors.near(vector) for query, vector in vectors.items()}
            for asked in passes:
                allowed, statistics, vector = self._filters.mask(asked.filter, visible), None, None
                if asked.kind is PassKind.TEXT:
                    scores, statistics = by_words[asked.query], round_statistics
                    best = highest(scores, allowed, asked.limit, above=0)
                    rows = self._best(best, scores[best], asked.limit)
                elif asked.kind is PassKind.VECTOR:
                    vector = vectors[asked.query]
                    rows = self._best(*near[asked.query](allowed, asked.limit), asked.limit)
                else:
                    rows = self._look_up(asked, allowed, visible)[: asked.limit]
                records = list(map(table.stored.__getitem__, rows))
                current = self._current(rows, as_of, visible)
                found = (records, "index", statistics, vector, current)
                results.append(PassResult(*found, table, rows, allowed, visible))
        return results

    def _sight(self, viewer: Viewer | None) -> Sight | None:
        """None if there is nothing to hide."""
        if viewer is None or not self._table.has_restricted:
            return None
        changes, sight = self._sights.get(viewer) or (None, Sight.empty())
        if changes != self._changes:
            sight = sight.updated(self._table, self._visible_to(viewer, sight.rows.mask))
            self._sights[viewer] = self._changes, sight
        return sight

    def _visible_to(self, viewer: Viewer, earlier: Mask) -> Mask:
        """`earlier` tells of the first rows. A row's access never changes, though it may empty."""
        table = self._table
        if len(table) - len(earlier) > _MOST_TESTED:
            return self._filters.mask(viewer.filter)
        seen = [bool(x and unpacked(x).is_seen_by(viewer)) for x in table.stored[len(earlier) :]]
        return np.append(earlier, np.array(seen, bool)) & table.alive.values

    def _best(self, rows: Integers, scores: NDArray[Any], limit: int) -> list[int]:
        """Best first. Ties go to the later record, so that the order of loading plays no part."""
        if len(rows) > 2 * limit:
            kept = among_highest(scores, limit)
            rows, scores = rows[kept], scores[kept]
        best: list[int] = rows[self._table.time_order(rows, scores)[: -limit - 1 : -1]].tolist()
        return best

    def _look_up(self, asked: Pass, allowed: Mask, visible: Mask | None) -> list[int]:
        table = self._table
        if asked.kind is PassKind.TITLE:
            # Longer titles first, as the less likely to be named by chance; then the newest.
            titles, members = table.labels["title_key"], self._groups["title_key"].members
            keys = sorted(filter(titles.__contains__, asked.targets), key=len, reverse=True)
            rows = [row for code in titles.codes_of(keys) for row in members(code)[::-1]]
        elif asked.kind is PassKind.NEIGHBOURS:
            rows, around = [], self._groups["thread"].around
            for id in filter(table.row_of.__contains__, asked.targets):
                rows += around(table.row_of[id], asked.reach, visible)
        else:
            sign = 1 if asked.kind is PassKind.NEWEST else -1
            found = highest(sign * table.times.values, allowed, asked.limit)
            rows = found[table.time_order(found)[::-sign]].tolist()
        return list(filter(allowed.item, dict.fromkeys(rows)))

    def _current(
        self, rows: list[int], as_of: datetime | None, visible: Mask | None
    ) -> dict[int, StoredRow]:
        """The records that may supersede `rows`, and those that may supersede these in turn."""
        table = self._table
        found = self._latest_with_keys(rows, as_of, visible)
        reached = found.union(rows) if table.replacements.ever_used else ()
        while reached:
            ids = (unpacked(table.stored[row]).id for row in reached)
            replacing = table.replacements.rows_replacing(ids)
            if visible is not None:
                replacing = set(filter(visible.item, replacing))
            reached = (replacing | self._latest_with_keys(list(replacing), as_of, visible)) - found
            found |= reached
        return {row: table.stored[row] for row in found}

    def _latest_with_keys(
        self, rows: list[int], as_of: datetime | None, visible: Mask | None
    ) -> set[int]:
        if not (keys := self._table.labels["key"]):
            return set()
        until, latest = to_milliseconds(as_of) if as_of else None, self._groups["key"].latest
        codes = set(keys.codes.values[rows].tolist())
        current = (latest(code, until, visible) for code in codes if code)
        return {row for row in current if row is not None}

    def _revisions(self, ids: Iterable[str]) -> dict[str, int]:
        return {id: unpacked(self._table.stored[self._table.row_of[id]]).revision for id in ids}

    def _change(self, removed_ids: Iterable[str], records: Sequence[Row]) -> None:
        table = self._table
        self._changes += 1
        removed = table.remove(removed_ids)
        added = table.add(records := self._expiries.admit(records, len(table)))
        for groups in self._groups.values():
            for row in removed:
                groups.remove(row)
            groups.add(np.arange(added.start, added.stop))
        self._filters.note_change(removed)
        self._catalog = self._catalog and self._updated(self._catalog, [*removed.values()], records)
        self._table_size = table.size + sum(each.size for each in self._groups.values())

    def _updated(self, catalog: Catalog, removed: Sequence[Row], added: Sequence[Row]) -> Catalog:
        """New names extend the catalog, because a tenant may have too many to list again."""
        labels = self._table.labels
        for field in ("actor", "thread"):
            if any(getattr(record, field) not in labels[field] for record in removed):
                catalog = replace(catalog, **{f"{field}s": labels[field].in_use()})
        passes = useful_passes(self._table.vectors, labels["title_key"], labels["thread"])
        kinds = {record.kind for record in added}.union(catalog.kinds)
        kinds = set(filter(labels["kind"].__contains__, kinds))
        if (passes, kinds) != (catalog.passes, catalog.kinds):
            catalog = replace(catalog, passes=passes, kinds=kinds)
        return catalog.extended(
            actors={record.actor for record in added if record.actor},
            threads={record.thread for record in added if record.thread},
        )


def store_catalog(
    actors: Iterable[str],
    threads: Iterable[str],
    kinds: Iterable[str],
    *,
    vectors: bool,
    titles: bool,
) -> Catalog:
    """The catalog of a tenant in one of our stores."""
    thread_names = frozenset(threads)
    passes = useful_passes(vectors, titles, thread_names)
    return Catalog(
        actors=frozenset(actors), threads=thread_names, kinds=frozenset(kinds), passes=passes
    )


def estimated_size(records: int, terms: int, content: int, vectors: int, dimensions: int) -> int:
    """Roughly an index's `size`. `content` is the bytes of text, terms, metadata and vectors."""
    floats = 4 * vectors * dimensions
    compact = vectors > EXACT_UP_TO and dimensions >= LEAST_COMPACT_DIMENSIONS
    # A byte and a sign bit for each number, or floats with some room to grow.
    matrix = (floats // 4 if compact else floats) * 9 // 8
    row_bytes = ROW_BYTES + UNPACKED_BYTES * (records <= UNPACKED_ROWS)
    return _FIXED_BYTES + records * row_bytes + content - floats + terms * POSTING_BYTES + matrix
