"""The store's search indexes: their definitions, and whether they can be queried."""

import logging
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from pymongo.operations import SearchIndexModel

from executors.drivers.steps import Deadline, Steps
from executors.stores.mongo.documents import LABEL_FIELDS
from executors.stores.mongo.driver import Document, MongoCollection, MongoDriver, RefusedError
from executors.stores.mongo.schema import PASSAGES, RECORDS

logger = logging.getLogger("recallplan")

BUILD_WAIT_SECONDS = 60.0
RECHECK_SECONDS = 5.0

_POLL_SECONDS = 0.25
_LISTING_MS = 5000
# Error codes, across server versions, for "no search nodes" or "none for this user".
_NO_SEARCH_NODES = {13, 59, 115, 31082, 40324, 6047401}
_ALREADY_EXISTS = 68
_NOT_FOUND = 27


class Index(NamedTuple):
    collection: str
    name: str


WORDS = Index(RECORDS, "recallplan_words")
VECTORS = Index(RECORDS, "recallplan_vectors")
LATER_VECTORS = Index(PASSAGES, "recallplan_later_vectors")


def listed_indexes(collection: MongoCollection) -> Steps[list[Document] | None]:
    """A collection's search indexes, or None if the deployment has no search nodes."""
    try:
        listing: list[Document] = [{"$listSearchIndexes": {}}]
        return (yield from collection.aggregate(listing, maxTimeMS=_LISTING_MS))
    except RefusedError as error:
        if error.code in _NO_SEARCH_NODES:
            return None
        raise


class SearchIndexes:
    """Caches which indexes can be queried, and checks again only while one cannot."""

    def __init__(self, driver: MongoDriver, *, possible: bool) -> None:
        self.driver = driver
        self.dimensions: dict[Index, int] = {}  # of the vector indexes that can be queried
        self._possible = possible
        self._queryable: set[Index] = set()
        self._recheck: Deadline | None = None

    def create(self, dimensions: int | None) -> Steps[None]:
        """Create missing indexes, replace those of other dimensions, and wait for the builds.

        The wait is limited. Until an index is built, searches take another path.
        """
        wanted = [WORDS, VECTORS, LATER_VECTORS] if dimensions else [WORDS]
        if (existing := (yield from self._list())) is None:
            return
        deadline = Deadline(BUILD_WAIT_SECONDS)
        dropped = []
        for index in existing.keys() & wanted[1:]:
            if _dimensions(existing[index]) != dimensions and (yield from self._drop(index)):
                dropped.append(index)
        if (yield from self._await(dropped, partial(_being_dropped, dimensions), deadline)):
            existing = {index: each for index, each in existing.items() if index not in dropped}
        created = []
        for index in wanted:
            if index not in existing and (yield from self._create(index, dimensions)):
                created.append(index)
        yield from self._await(created, _building, deadline)

    def ready(self, wanted: Sequence[Index] = (WORDS,)) -> Steps[bool]:
        due = self._recheck is None or self._recheck.remaining == 0
        if self._possible and due and not self._queryable.issuperset(wanted):
            self._recheck = Deadline(RECHECK_SECONDS)
            yield from self._list()
        return self._queryable.issuperset(wanted)

    def invalidate(self) -> None:
        """Make the next search check again. A dropped index gives no results and no error."""
        self._queryable, self._recheck = set(), None

    def failed(self, error: RefusedError) -> None:
        """Avoid search nodes for RECHECK_SECONDS."""
        logger.warning("searching without search nodes: %s", error)
        self._queryable, self._recheck = set(), Deadline(RECHECK_SECONDS)

    def _list(self) -> Steps[dict[Index, Document] | None]:
        existing: dict[Index, Document] = {}
        try:
            for name in (RECORDS, PASSAGES) if self._possible else ():
                listed = yield from listed_indexes(self.driver.collection(name))
                if listed is None:
                    self._possible = False
                    break
                existing |= {Index(name, each["name"]): each for each in listed}
        except RefusedError as error:
            self.failed(error)
            return None
        for index in existing.keys() & {VECTORS, LATER_VECTORS}:
            self.dimensions[index] = _dimensions(existing[index])
        self._queryable = {index for index, each in existing.items() if each.get("queryable")}
        return existing if self._possible else None

    def _await(
        self, indexes: Sequence[Index], busy: Callable[[Document | None], bool], deadline: Deadline
    ) -> Steps[bool]:
        """Poll until no index is `busy`, and return whether that happened before the deadline."""
        while indexes and (existing := (yield from self._list())) is not None:
            if not any(busy(existing.get(index)) for index in indexes):
                return True
            if deadline.remaining == 0:
                break
            yield from self.driver.sleep(_POLL_SECONDS)
        return False

    def _create(self, index: Index, dimensions: int | None) -> Steps[bool]:
        model = _words_model() if index == WORDS else _vector_model(index, dimensions)
        command = self.driver.collection(index.collection).create_search_index(model)
        return _index_command(command, "create", index, _ALREADY_EXISTS)

    def _drop(self, index: Index) -> Steps[bool]:
        command = self.driver.collection(index.collection).drop_search_index(index.name)
        return _index_command(command, "drop", index, _NOT_FOUND)


def _index_command(
    command: Steps[object], verb: str, index: Index, already_done: int
) -> Steps[bool]:
    try:
        yield from command
    except RefusedError as error:
        if error.code != already_done:
            logger.warning("cannot %s the search index %s: %s", verb, index.name, error)
            return False
    return True


def _dimensions(listed: Document) -> int:
    return int(max(field.get("numDimensions", 0) for field in listed["latestDefinition"]["fields"]))


def _being_dropped(dimensions: int | None, listed: Document | None) -> bool:
    """Whether a dropped index of other dimensions is still listed."""
    if listed is None or listed.get("status") == "DOES_NOT_EXIST":
        return False
    return _dimensions(listed) != dimensions


def _building(listed: Document | None) -> bool:
    return listed is None or not (listed.get("queryable") or listed.get("status") == "FAILED")


def _words_model() -> SearchIndexModel:
    fields = {name: {"type": "token"} for name in LABEL_FIELDS} | {
        "time": {"type": "date"},
        "sequence": {"type": "number"},
        # The terms were analysed when they were written, as on every other path.
        "terms": {"type": "string", "analyzer": "lucene.whitespace"},
    }
    definition = {"mappings": {"dynamic": False, "fields": fields}}
    return SearchIndexModel(definition, name=WORDS.name, type="search")


def _vector_model(index: Index, dimensions: int | None) -> SearchIndexModel:
    vector = {"type": "vector", "path": "vector", "numDimensions": dimensions}
    filters = [{"type": "filter", "path": name} for name in (*LABEL_FIELDS, "time", "sequence")]
    definition = {"fields": [vector | {"similarity": "cosine"}, *filters]}
    return SearchIndexModel(definition, name=index.name, type="vectorSearch")
