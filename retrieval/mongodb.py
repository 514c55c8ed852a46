"""What MongoDB offers beyond `Memory`: searching a collection that you already have, and sharding.

docs/mongodb.md has examples.
"""

from collections.abc import Mapping
from typing import Any, ClassVar

from executors.drivers.steps import Steps, arun, closing, run
from executors.records import Candidate
from executors.stores.mongo import schema
from executors.stores.mongo.connection import Connection, check_handle
from executors.stores.mongo.driver import MongoDriver
from executors.stores.mongo.existing.layout import Layout
from executors.stores.mongo.existing.passes import CollectionPasses
from executors.vectors import Vectors
from planner.catalog import Catalog
from planner.checks import check_name, refusal
from planner.errors import InputError
from planner.fields import LABEL_NAMES
from planner.plans import Pass
from retrieval.embedding.models import EmbedderLike, Model

__all__ = ["AsyncCollectionSearch", "CollectionSearch", "ashard", "shard"]


class _CollectionSearchBase:
    _asynchronous: ClassVar[bool]

    def __init__(
        self,
        collection: Any,
        *,
        text: str = "text",
        vector: str | None = None,
        embedder: EmbedderLike = None,
        time: str | None = None,
        tenant: str | None = None,
        metadata: str | None = None,
        fields: Mapping[str, str] | None = None,
    ) -> None:
        expected = "a driver's collection, such as client['app']['notes']"
        check_handle(collection, "Collection", expected, asynchronous=self._asynchronous)
        if (vector is None) != (embedder is None):
            raise InputError("give vector= and embedder= together: the field, and what filled it")
        labels = {} if fields is None else fields
        if not isinstance(labels, Mapping) or not set(labels) <= set(LABEL_NAMES):
            raise refusal("fields", f"a mapping with keys among {', '.join(LABEL_NAMES)}", fields)
        layout = Layout(
            text=_path("text", text),
            vector=None if vector is None else _path("vector", vector),
            time=None if time is None else _path("time", time),
            tenant=None if tenant is None else _path("tenant", tenant),
            metadata=None if metadata is None else _path("metadata", metadata),
            labels={name: _path(name, path) for name, path in labels.items()},
        )
        self._model = Model.of(embedder)
        driver = MongoDriver(collection.database, asynchronous=self._asynchronous)
        self._passes = CollectionPasses(driver.collection(collection.name), layout, self._embed)

    def _embed(self, query: str) -> Steps[Vectors]:
        assert self._model  # only a layout with a vector asks
        vector: Vectors = (yield from self._model.embed([query], queries=True))[0]
        return vector


class CollectionSearch(_CollectionSearchBase):
    """A pass callback for a collection that another program wrote. It never writes.

        notes = CollectionSearch(db.notes, vector="embedding", embedder=embed, tenant="user")
        execute(plan(Request("where is the key?", tenant="ana"), notes.catalog()), notes)

    `text`, `vector`, `time`, `tenant` and `metadata` name the collection's fields, and `fields`
    maps a record's other fields to the collection's, as in `{"actor": "author.name"}`.
    """

    _asynchronous = False

    def catalog(self) -> Catalog:
        """The kinds of pass that the collection can answer, for `plan`."""
        return run(self._passes.catalog())

    def __call__(self, asked: Pass) -> list[Candidate]:
        return run(self._passes.run(asked))


class AsyncCollectionSearch(_CollectionSearchBase):
    """`CollectionSearch` for `aexecute`."""

    _asynchronous = True

    async def catalog(self) -> Catalog:
        return await arun(self._passes.catalog())

    async def __call__(self, asked: Pass) -> list[Candidate]:
        return await arun(self._passes.run(asked))


def shard(store: Any) -> None:
    """Shard a store by tenant, creating it if need be. `store` is an address or a database.

    Each tenant then lives on one shard. It is safe to repeat, and to run on a store in use.
    """
    run(_shard(Connection(store, asynchronous=False)))


async def ashard(store: Any) -> None:
    """`shard`, awaited."""
    await arun(_shard(Connection(store, asynchronous=True)))


def _shard(connection: Connection) -> Steps[None]:
    driver = connection.open()
    yield from closing(schema.shard(driver), connection.close(driver))


def _path(name: str, value: object) -> str:
    path = check_name(name, value)
    if any(not key or key.startswith("$") for key in path.split(".")):
        raise refusal(name, "a field's name, or names joined by dots", value)
    return path
