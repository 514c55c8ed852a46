"""The statistics that planning and BM25 need for a tenant whose records stay on the server.

A summary is of the records that its reader sees: a whole tenant, or a part of one.
"""

from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, field, replace
from operator import attrgetter

from executors.drivers.steps import Steps
from executors.stores.index.tenant import Version, estimated_size, store_catalog
from executors.stores.mongo import pipelines
from executors.stores.mongo.documents import packed_vectors
from executors.stores.mongo.driver import Document
from executors.stores.mongo.journal import Head, read_head
from executors.stores.mongo.progress import IndexingProgress
from executors.stores.mongo.reader import RecordReader
from planner.catalog import Catalog
from planner.filters import Filter
from planner.lazy import lazy

# A recount scans the tenant. It is skipped while at most one record in this many has changed,
# which barely affects scores.
_RECOUNT_RATIO = 1000
_TERMS_KEPT = 2000
_TOTALS = ("records", "length", "size", "vectors")
_NAME_SETS = {"actor": "actors", "thread": "threads", "kind": "kinds"}
_FLAGS = ("titles", "key_scopes", "replacements", "expiries", "restrictions")


@dataclass(frozen=True)
class TenantSummary:
    version: Version
    pending_stamps: Set[str] = frozenset()  # it may include these writes beyond its version
    counted_at: int = 0  # the version at which the four totals were counted
    records: int = 0
    length: int = 0
    size: int = 0
    vectors: int = 0
    dimensions: int = 0
    actors: frozenset[str] = frozenset()
    threads: frozenset[str] = frozenset()
    kinds: frozenset[str] = frozenset()
    most_passages: int = 0
    titles: bool = False
    key_scopes: bool = False
    replacements: bool = False
    expiries: bool = False
    restrictions: bool = False  # whether any record is not public
    visible: Filter = Filter()  # the records that `frequencies` counts
    progress: IndexingProgress = field(default_factory=IndexingProgress)
    _frequencies: dict[str, int] = field(default_factory=dict, init=False, repr=False)

    @lazy
    def catalog(self) -> Catalog:
        vectors = self.most_passages > 0
        return store_catalog(
            self.actors, self.threads, self.kinds, vectors=vectors, titles=self.titles
        )

    @property
    def index_size(self) -> int:
        return estimated_size(self.records, self.length, self.size, self.vectors, self.dimensions)

    def is_current(self, head: Head) -> bool:
        return head.is_at(self.version) and not self.pending_stamps

    def frequencies(self, reader: RecordReader, terms: Iterable[str]) -> Steps[dict[str, int]]:
        """How many records hold each term."""
        cached = self._frequencies.copy()  # other threads may modify it
        held = {term: cached.get(term, 0) for term in terms}
        unknown = [term for term in held if term not in cached]
        # Expired records count too: with no other test, the index of terms answers by itself.
        scope = replace(reader, visible=None).only(self.visible).scope
        for pipeline in pipelines.frequencies(scope, unknown):
            counts = yield from reader.aggregate(pipeline)
            held |= {each["_id"]: each["records"] for each in counts}
        if len(cached) > _TERMS_KEPT:
            self._frequencies.clear()
        self._frequencies.update(held)
        return held

    def including(self, groups: Sequence[Document]) -> "TenantSummary":
        """A copy that adds the actors, threads and kinds in `groups`. The totals are unchanged."""
        return replace(
            self,
            actors=self.actors | {name for each in groups if (name := each["_id"].get("actor"))},
            threads=self.threads | {name for each in groups if (name := each["_id"].get("thread"))},
            kinds=self.kinds.union(*(each["kinds"] for each in groups)),
            most_passages=max([self.most_passages, *(each["passages"] for each in groups)]),
            titles=self.titles or any(each["title_key"] for each in groups),
            key_scopes=self.key_scopes or any(each["key_scope"] for each in groups),
            replacements=self.replacements or any(each["replaces"] for each in groups),
            expiries=self.expiries or any(each["expires"] is not None for each in groups),
            restrictions=self.restrictions or any(each["visibility"] for each in groups),
        )

    def joined(self, other: "TenantSummary", visible: Filter) -> "TenantSummary":
        """The summary of two parts that share no record. `visible` matches the records of both."""
        merged: Document = {name: getattr(self, name) + getattr(other, name) for name in _TOTALS}
        for name in (*_NAME_SETS.values(), *_FLAGS):
            merged[name] = getattr(self, name) | getattr(other, name)
        return TenantSummary(
            min(self.version, other.version, key=attrgetter("number")),
            self.pending_stamps | other.pending_stamps,
            most_passages=max(self.most_passages, other.most_passages),
            visible=visible,
            **merged,
        )


def load_summary(reader: RecordReader, old: TenantSummary | None) -> Steps[TenantSummary]:
    """The tenant's current summary. If little has changed, `old` is updated, not recounted."""
    head = yield from (
        read_head(reader, old.version, old.pending_stamps) if old else read_head(reader)
    )
    if old and head.changed is not None:
        uncounted = head.version.number - old.counted_at + len(head.pending)
        if old.is_current(head):
            return old
        is_close = uncounted * _RECOUNT_RATIO <= old.records
        if is_close and not (yield from _has_lost_a_name(reader, old, head.changed)):
            groups = yield from reader.aggregate(pipelines.totals(reader.among(head.changed)))
            advanced = replace(old, version=head.version, pending_stamps=head.pending_stamps)
            return advanced.including(groups)
    groups = yield from reader.aggregate(pipelines.totals(reader.matching()))
    totals: Document = {name: sum(each[name] for each in groups) for name in _TOTALS}
    # Unless the log leads from `old` to here, a restored backup may have reused its numbers.
    if old is None or head.changed is None:
        old = TenantSummary(head.version)
    dimensions = old.dimensions
    if totals["vectors"] and not dimensions:
        sample = yield from reader.aggregate(pipelines.any_vector(reader.matching()))
        dimensions = sum(len(packed_vectors(each)) // 4 for each in sample)
    number = head.version.number
    settled = min([number, *(each["first_recent"] - 1 for each in groups if each["first_recent"])])
    progress = IndexingProgress(settled, old.progress.indexed)
    counted = TenantSummary(
        head.version,
        head.pending_stamps,
        number,
        dimensions=dimensions,
        progress=progress,
        **totals,
    )
    return counted.including(groups)


def _has_lost_a_name(reader: RecordReader, old: TenantSummary, changed: list[str]) -> Steps[bool]:
    """Whether an actor, thread or kind of `old` is now only on records outside its part."""
    if not (reader.visible and changed):
        return False
    left = pipelines.rewritten_outside(reader.tenant, changed, reader.visible)
    names = {pair for each in (yield from reader.aggregate(left)) for pair in each.items()}
    for label, name in names:
        is_listed = name in getattr(old, _NAME_SETS[label])
        if is_listed and not (yield from reader.ids({**reader.scope, label: name}, 1)):
            return True
    return False
