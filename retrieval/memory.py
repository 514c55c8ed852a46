"""`Memory` and `AsyncMemory`: a blocking and an async front for one set of operations."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Self

from executors.cache import Cache
from executors.drivers.locks import Locks
from executors.drivers.steps import Steps, arun, run
from executors.forking import delaying_forks
from executors.model_steps import Classifier, Models, Reranker, Rewriter
from planner.checks import check_name, check_seconds, refusal
from planner.frozen import altered
from planner.request import DEFAULT_TENANT
from planner.settings import Settings
from planner.times import ZoneLike, read_zone
from planner.visibility import Viewer
from retrieval.backend import Backend, store_at
from retrieval.backend.clock import SteadyClock
from retrieval.backend.kind import KindSettings
from retrieval.checking import check
from retrieval.context.gathering import context
from retrieval.context.profile import profile
from retrieval.embedding.models import DEFAULT_MODEL, EmbedderLike, Model
from retrieval.embedding.vectoriser import Vectoriser
from retrieval.extras import require
from retrieval.files.operation import import_files
from retrieval.kinds.registry import KINDS, KindAccessors, consolidate
from retrieval.operations import Operations
from retrieval.operations.parts import Awaited, Blocking, CallStyle, awaited, blocking
from retrieval.operations.working_set import WorkingSet
from retrieval.related import related

if TYPE_CHECKING:
    from retrieval.runs import Tables


class _BaseMemory(KindAccessors[CallStyle]):
    _asynchronous: ClassVar[bool]

    def __init__(
        self,
        store: Any,
        *,
        tenant: str = DEFAULT_TENANT,
        embedder: EmbedderLike = DEFAULT_MODEL,
        tz: ZoneLike = UTC,
        clock: Callable[[], datetime] | None = None,
        settings: Settings | None = None,
        cache: Cache | bool | None = True,
        reranker: Reranker | None = None,
        rewriter: Rewriter | None = None,
        classifier: Classifier | None = None,
        model_timeout: float | None = None,
        kind_settings: Sequence[KindSettings] = (),
    ) -> None:
        models = {"classifier": classifier, "rewriter": rewriter, "reranker": reranker}
        for name, function in {"clock": clock, **models}.items():
            if function is not None and not callable(function):
                raise refusal(name, "a function", function)
        if model_timeout is not None:
            check_seconds("model_timeout", model_timeout)
        if not isinstance(cache, Cache | bool | None):
            raise refusal("cache", "a Cache, True or False", cache)
        if not isinstance(settings, Settings | None):
            raise refusal("settings", "a Settings", settings)
        if not isinstance(kind_settings, list | tuple) or not all(
            isinstance(each, KindSettings) for each in kind_settings
        ):
            raise refusal("kind_settings", "a list such as [ValueSettings()]", kind_settings)
        settings = settings or Settings()
        zone = read_zone(tz)
        steady = SteadyClock(clock or partial(datetime.now, UTC), zone)
        unopened = store_at(store, settings, steady.now, asynchronous=self._asynchronous)
        backend = Backend(
            store=unopened,
            vectoriser=Vectoriser(unopened, Model.of(embedder)),
            tz=zone,
            clock=steady,
            settings=settings,
            cache=Cache() if cache is True else cache or None,
            models=Models(
                classifier=classifier, rewriter=rewriter, reranker=reranker, timeout=model_timeout
            ),
            kinds=KINDS,
            kind_settings=tuple(kind_settings),
            asynchronous=self._asynchronous,
            locks=Locks(asynchronous=self._asynchronous),
        )
        self._operations = Operations(backend, check_name("tenant", tenant))
        self._is_view = False
        if not self._asynchronous:
            run(backend.ready())

    @property
    def tenant(self) -> str:
        return self._operations.tenant

    @property
    def cache(self) -> Cache | None:
        return self._operations.backend.cache

    @property
    def working_set(self) -> "WorkingSet[CallStyle]":
        """The records that the agent has pinned or lately touched."""
        return WorkingSet(self._operations)

    @property
    def tables(self) -> "Tables[CallStyle]":
        """The typed rows of agents' runs."""
        require("pydantic", "tables")
        with delaying_forks():
            from retrieval.runs import Tables

        return Tables(self._operations)

    def for_tenant(self, tenant: str) -> Self:
        """Another tenant on the same connection and model. Closing the view closes nothing."""
        return self._view(tenant=check_name("tenant", tenant))

    def as_viewer(self, name: str, *, groups: Iterable[str] = ()) -> Self:
        """The memory as one member sees it. `groups` names their groups and rooms.

        They see public records, those for their groups, and the private ones that they wrote.
        Closing the view closes nothing.
        """
        self._operations.refuse_viewer("become another viewer")
        return self._view(viewer=Viewer.of(name, groups))

    def _view(self, **changes: Any) -> Self:
        return altered(self, _is_view=True, _operations=replace(self._operations, **changes))

    def _close(self) -> Steps[None]:
        if not self._is_view:
            yield from self._operations.backend.close()


def operations_of(memory: _BaseMemory[Any]) -> Operations:
    """A memory's internal operations, for this project's commands, tools and benchmarks."""
    return memory._operations


class Memory(_BaseMemory[Blocking]):
    """One tenant's long-term memory. Threads may share it, and processes may share its store.

    `store` is a file's path, ":memory:", a MongoDB address, or a driver's database.
    docs/memory.md describes the other arguments.
    """

    _asynchronous = False

    add = blocking(Operations.add)
    add_many = blocking(Operations.add_many)
    import_files = blocking(import_files)
    get = blocking(Operations.get)
    update = blocking(Operations.update)
    correct = blocking(Operations.correct)
    history = blocking(Operations.history)
    records = blocking(Operations.records)
    count = blocking(Operations.count)
    delete = blocking(Operations.delete)
    purge = blocking(Operations.purge)
    drop_tenant = blocking(Operations.drop_tenant)
    reembed = blocking(Operations.reembed)
    consolidate = blocking(consolidate)
    search = blocking(Operations.search)
    context = blocking(context)
    profile = blocking(profile)
    search_many = blocking(Operations.search_many)
    plan = blocking(Operations.plan)
    related = blocking(related)
    check = blocking(check)

    def close(self) -> None:
        run(self._close())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class AsyncMemory(_BaseMemory[Awaited]):
    """`Memory` with its methods awaited. The store is opened on entry or on first use."""

    _asynchronous = True

    add = awaited(Operations.add)
    add_many = awaited(Operations.add_many)
    import_files = awaited(import_files)
    get = awaited(Operations.get)
    update = awaited(Operations.update)
    correct = awaited(Operations.correct)
    history = awaited(Operations.history)
    records = awaited(Operations.records)
    count = awaited(Operations.count)
    delete = awaited(Operations.delete)
    purge = awaited(Operations.purge)
    drop_tenant = awaited(Operations.drop_tenant)
    reembed = awaited(Operations.reembed)
    consolidate = awaited(consolidate)
    search = awaited(Operations.search)
    context = awaited(context)
    profile = awaited(profile)
    search_many = awaited(Operations.search_many)
    plan = awaited(Operations.plan)
    related = awaited(related)
    check = awaited(check)

    async def close(self) -> None:
        await arun(self._close())

    async def __aenter__(self) -> Self:
        await arun(self._operations.backend.ready())
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()
