"""What planning and BM25 need to know of a tenant whose records stay on the server."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from executors.drivers.steps import Steps
from executors.found import TermStatistics
from executors.stores.index.tenant import Version, estimated_size, store_catalog
from executors.stores.mongo import pipelines
from executors.stores.mongo.documents import packed_vectors
from executors.stores.mongo.driver import Document
from executors.stores.mongo.journal import read_head
from executors.stores.mongo.shelf import Shelf
from planner.catalog import Catalog

# Counting takes time in proportion to the tenant, and one change in this many moves no score.
_RECORDS_FOR_EACH_UNCOUNTED_CHANGE = 1000
_TERMS_A_QUERY = 50
_TERMS_KEPT = 2000
_TOTALS = ("records", "length", "size", "vectors")


@dataclass(frozen=True)
class Summary:
    version: Version
    counted_at: int = 0  # the version behind the four totals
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
    _frequencies: dict[str, int] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def catalog(self) -> Catalog:
        vectors = self.most_passages > 0
        return store_catalog(
            self.actors, self.threads, self.kinds, vectors=vectors, titles=self.titles
        )

    @property
    def index_size(self) -> int:
        return estimated_size(self.records, self.length, self.size, self.vectors, self.dimensions)

    def frequencies(self, shelf: Shelf, terms: Iterable[str]) -> Steps[dict[str, int]]:
        """How many records hold each term."""
        remembered = self._frequencies.copy()  # other threads change it
        held = {term: remembered.get(term, 0) for term in terms}
        unknown = [term for term in held if term not in remembered]
        for start in range(0, len(unknown), _TERMS_A_QUERY):
            pipeline = pipelines.frequencies(shelf.tenant, unknown[start : start + _TERMS_A_QUERY])
            held |= {
                each["_id"]: each["records"] for each in (yield from shelf.aggregate(pipeline))
            }
        if len(remembered) > _TERMS_KEPT:
            self._frequencies.clear()
        self._frequencies.update(held)
        return held

    def statistics(self, frequencies: dict[str, int]) -> TermStatistics:
        return TermStatistics(self.records, self.length / max(self.records, 1), frequencies)

    def including(self, groups: Sequence[Document]) -> "Summary":
        """With the names and kinds of record in `groups`, but not their numbers."""
        return replace(
            self,
            actors=self.actors | {name for each in groups if (name := each["_id"].get("actor"))},
            threads=self.threads | {name for each in groups if (name := each["_id"].get("thread"))},
            kinds=self.kinds.union(*(each["kinds"] for each in groups)),
            most_passages=max([self.most_passages, *(each["passages"] for each in groups)]),
            titles=self.titles or any(each["title_key"] for each in groups),
        )


def summarised(shelf: Shelf, old: Summary | None) -> Steps[Summary]:
    """The tenant's summary now, made from `old` if little has changed."""
    head = yield from read_head(shelf, old.version if old else None)
    if old and head.changed is not None:
        uncounted = head.version.number - old.counted_at + len(head.pending)
        if head.version == old.version and not head.pending:
            return old
        if uncounted * _RECORDS_FOR_EACH_UNCOUNTED_CHANGE <= old.records:
            groups = yield from shelf.aggregate(pipelines.totals(shelf.among(head.changed)))
            return replace(old, version=head.version).including(groups)
    groups = yield from shelf.aggregate(pipelines.totals(shelf.matching()))
    totals: Document = {name: sum(each[name] for each in groups) for name in _TOTALS}
    dimensions = old.dimensions if old and old.version.epoch == head.version.epoch else 0
    if totals["vectors"] and not dimensions:
        sample = yield from shelf.aggregate(pipelines.any_vector(shelf.matching()))
        dimensions = sum(len(packed_vectors(each)) // 4 for each in sample)
    counted = Summary(head.version, head.version.number, dimensions=dimensions, **totals)
    return counted.including(groups)
