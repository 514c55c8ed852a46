"""The record and search operations of `Memory` and `AsyncMemory`, written once as steps."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, TypeVar, Unpack

from numpy.typing import ArrayLike

from executors.drivers.steps import Steps, apart, call
from executors.errors import StoreError
from executors.forking import delaying_forks
from executors.records import Details, Record
from executors.response import Response
from executors.stores.rows import Row
from planner.checks import check_count, check_name, refusal
from planner.errors import InputError, RecallplanError
from planner.filters import Where, having
from planner.plans import Plan
from planner.request import Request, SearchOptions, UnknownOptionError
from planner.visibility import Viewer
from retrieval.backend import Backend, TenantStore
from retrieval.backend.tenant_store import NotFoundError as NotFoundError
from retrieval.embedding.models import EmbedderLike, read_vector
from retrieval.history import versions
from retrieval.searching.search import Search, search_each
from retrieval.writing.writes import remove, revise, write_many, write_one

T = TypeVar("T")

_UPDATE_ATTEMPTS = 100


@dataclass(frozen=True)
class Operations:
    backend: Backend
    tenant: str
    viewer: Viewer | None = None

    @property
    def store(self) -> TenantStore:
        return TenantStore(self.backend, self.tenant, viewer=self.viewer)

    def refuse_viewer(self, action: str) -> None:
        """Call this before an action that would read or change hidden records."""
        if self.viewer:
            raise InputError(f"a viewer cannot {action}: use the memory that has no viewer")

    def cause_of(self, error: RecallplanError) -> str:
        """What a tool tells a model of an error."""
        return str(error)

    def add(self, text: str, *, id: str | None = None, **details: Unpack[Details]) -> Steps[str]:
        """Store a record and return its id. One with the same id is replaced."""
        return write_one(self.store, {"text": text, "id": id, **details})

    def add_many(self, records: Iterable[Mapping[str, Any]]) -> Steps[list[str]]:
        """Store mappings of `add`'s arguments. If one is not acceptable, none is stored."""
        if isinstance(records, str | Mapping) or not isinstance(records, Iterable):
            raise refusal("records", "a list of mappings like {'text': '...'}", records)
        return (yield from write_many(self.store, records))

    def get(self, id: str) -> Steps[Record | None]:
        """The record with this id, or None."""
        row = yield from self.store.row(check_name("id", id))
        return row.record() if row else None

    def update(
        self, id: str, *, text: str | None = None, **details: Unpack[Details]
    ) -> Steps[Record]:
        """Change the fields given, and keep the rest. None clears an optional field."""
        return self._change(id, text, details, keep_old=False)

    def correct(
        self, id: str, *, text: str | None = None, **details: Unpack[Details]
    ) -> Steps[Record]:
        """Like `update`, but what the record said before stays in its `history`."""
        return self._change(id, text, details, keep_old=True)

    def history(
        self, key: str | None = None, *, key_scope: str | None = None, id: str | None = None
    ) -> Steps[list[Record]]:
        """Oldest first: the records with a key, or those of one scope; or a record's versions."""
        if id is not None:
            if key is not None or key_scope is not None:
                raise InputError("history needs either a key or an id, and not both")
            return [each.record for each in (yield from versions(self.store, id))]
        where = having("key", "$eq", check_name("key", key))
        if key_scope is not None:
            where &= having("key_scope", "$eq", check_name("key_scope", key_scope))
        rows = yield from self.store.select(where)
        rows.sort(key=attrgetter("time", "position"))
        return (yield from call(list, map(Row.record, rows)))

    def records(
        self, *, where: Where | None = None, limit: int | None = None, after: str | None = None
    ) -> Steps[list[Record]]:
        """Records in the order of their ids. For the next page, pass the last id as `after`."""
        rows = yield from self.store.select(
            (yield from self.store.read_filter(where)),
            None if after is None else check_name("after", after),
            None if limit is None else check_count("limit", limit),
        )
        return (yield from call(list, map(Row.record, rows)))

    def count(self, *, where: Where | None = None) -> Steps[int]:
        """How many of the tenant's records match."""
        return (yield from self.store.count((yield from self.store.read_filter(where))))

    def delete(self, id: str | None = None, *, where: Where | None = None) -> Steps[int]:
        """Delete a record by id, or all that match a filter, and return how many there were."""
        condition = yield from self.store.read_filter(where)
        if id is not None:
            condition &= having("id", "$eq", check_name("id", id))
        if not condition:
            raise InputError("delete needs an id or a filter; to delete all, use drop_tenant()")
        return (yield from remove(self.store, condition))

    def purge(self) -> Steps[int]:
        """Erase the records that have expired, and return how many there were."""
        if expired := (yield from self.store.expired()):
            return (yield from remove(self.store, expired))
        yield from self.store.confirm()
        return 0

    def drop_tenant(self) -> Steps[int]:
        """Delete all that the tenant has, and return how many records there were."""
        self.refuse_viewer("drop the tenant")
        store = yield from self.backend.ready()
        try:
            return (yield from store.drop(self.tenant))
        finally:  # a drop that failed or was cancelled may still have deleted records
            self.backend.forget(self.tenant)
            self.backend.state_memo.clear(self.tenant)
            self.backend.vectoriser.forget_queries()  # query vectors are not cached by tenant

    def reembed(
        self, embedder: EmbedderLike, *, progress: Callable[[int, int], object] | None = None
    ) -> Steps[int]:
        """Move every tenant of the store to another model, and return how many were embedded.

        If it is interrupted, run it again. `progress` is told the records done, and their total.
        """
        self.refuse_viewer("reembed the store")
        with delaying_forks():
            from retrieval.writing.reembedding import reembed

        return reembed(self.backend, embedder, progress)

    def search(
        self, question: str, *, vector: ArrayLike | None = None, **options: Unpack[SearchOptions]
    ) -> Steps[Response]:
        """Find the evidence for a question. `vector` is its embedding, if you have it already."""
        return self.with_search(question, vector, options, Search.run)

    def search_many(
        self, questions: Iterable[str], **options: Unpack[SearchOptions]
    ) -> Steps[list[Response]]:
        """A response for each question, with their embedding done in batches.

        They share the options and one `now`. A `timeout` is for each, once it is embedded.
        """
        if isinstance(questions, str) or not isinstance(questions, Iterable):
            raise refusal("questions", "a list of questions", questions)
        complete = self._with_defaults(options)
        asked = (Request(question, tenant=self.tenant, **complete) for question in questions)
        return self._off_the_loop(search_each(self.store, asked), options)

    def plan(self, question: str, **options: Unpack[SearchOptions]) -> Steps[Plan]:
        """The plan that `search` would run. The embedder is not loaded."""
        return self.with_search(question, None, options, Search.planned)

    def prepare(
        self, question: str, vector: ArrayLike | None, options: SearchOptions
    ) -> Steps[Search]:
        request = Request(question, tenant=self.tenant, **self._with_defaults(options))
        return Search.prepare(self.store, request, None if vector is None else read_vector(vector))

    def with_search(
        self,
        question: str,
        vector: ArrayLike | None,
        options: SearchOptions,
        use: Callable[[Search], Steps[T]],
    ) -> Steps[T]:
        """Prepare a search and run `use` on it, both off the event loop."""

        def steps() -> Steps[T]:
            return (yield from use((yield from self.prepare(question, vector, options))))

        return self._off_the_loop(steps(), options)

    def _change(self, id: str, text: str | None, details: Details, keep_old: bool) -> Steps[Record]:
        changes = {**details, **({} if text is None else {"text": text})}
        for _ in range(_UPDATE_ATTEMPTS):
            if (row := (yield from self.store.row(check_name("id", id)))) is None:
                raise NotFoundError(f"there is no record with id {id!r}")
            if new := (yield from revise(self.store, row, changes, keep_old=keep_old)):
                return new.record()
        raise StoreError(f"record {id!r} kept changing while it was being updated")

    def _off_the_loop(self, steps: Steps[T], options: SearchOptions) -> Steps[T]:
        punctual = options.get("timeout") is not None
        return apart(steps, punctual=punctual) if self.backend.asynchronous else steps

    def _with_defaults(self, options: SearchOptions) -> SearchOptions:
        """The options, with `now`, `tz` and `asker` from the Memory unless the caller gave them."""
        if "tenant" in options:
            raise UnknownOptionError("to search another tenant, use for_tenant(name).search(...)")
        complete = options.copy()
        if complete.get("now") is None:
            complete["now"] = self.backend.now()
        if complete.get("tz") is None:
            complete["tz"] = self.backend.tz
        if self.viewer and complete.get("asker") is None:
            complete["asker"] = self.viewer.name
        return complete
