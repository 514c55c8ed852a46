"""Embeds records and queries, and checks that all of a store's vectors come from one model."""

from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np
from cachetools import LRUCache

from executors.cosines import Unrelated
from executors.drivers.steps import Steps, call
from executors.errors import DimensionError, ModelError
from executors.forking import fork_safe_lock
from executors.records import Record
from executors.stores.base import ModelChangedError, Rows, Store, View
from executors.trace import logger
from executors.vectors import Vectors
from planner.text.passages import embedding_inputs
from planner.visibility import Viewer
from retrieval.embedding import identity
from retrieval.embedding.generation import Generation
from retrieval.embedding.identity import Identity
from retrieval.embedding.models import Model, Reads

_BATCH = 256  # texts
_QUERIES_KEPT = 2048


class Vectoriser:
    def __init__(self, store: Store, model: Model | None, *, since: int = 0) -> None:
        self.model = model
        self.generation = Generation(store, model)
        self.since = since  # rows with a lower revision were embedded by the previous model
        self.unrelated: Unrelated | None = None  # set with the first query's vector, if it is known
        self._store = store
        self._dimensions: int | None = None  # set once the store is known to have our model
        self._probe: Vectors | None = None
        self._probe_matched = False
        self._embeds_documents = True  # as far as we know
        self._queries: LRUCache[str, Vectors] = LRUCache(_QUERIES_KEPT)
        self._lock = fork_safe_lock()

    def check_name(self) -> Steps[None]:
        """Refuse a store whose model has another name. This does not load the model."""
        self.generation.observe(stored := (yield from self._store.model()))
        if self.model and stored:
            self.generation.check()
            if identity.names_differ(stored, self.model):
                raise self._mismatch(stored)

    def generation_for(self, rows: Rows) -> str | None:
        """The generation that the store must be in to accept these rows, or None for any."""
        embedded = (row for row in rows if row.vectors)
        if self._dimensions is None or (first := next(embedded, None)) is None:
            return None
        if first.revision < self.since:
            raise ModelChangedError
        return self.generation.name

    def view(self, tenant: str, viewer: Viewer | None, *, has_vector: bool) -> Steps[View]:
        """A view of the tenant, checked against our model if vectors will be searched."""
        return (self.generation if self.model or has_vector else self._store).view(tenant, viewer)

    def for_records(
        self, records: Sequence[Record], given: Sequence[Vectors | None]
    ) -> Steps[list[Vectors | None]]:
        """A matrix for each record: its ready vector, or one row for each of its passages."""
        cutting = (
            embedding_inputs(record.text, record.title) if self.model and vector is None else []
            for record, vector in zip(records, given, strict=True)
        )
        inputs = yield from call(list, cutting)
        embedded = yield from self._embedded(chain.from_iterable(inputs))
        sizes = sorted({len(each) for each in given if each is not None})
        if len(sizes) > 1:
            raise ModelError(f"the vectors given differ in length: {sizes}")
        if sizes:
            yield from self.check(sizes[0], claim=True)
        matrices = (
            np.array([embedded[text] for text in each]) if each else _as_matrix(vector)
            for each, vector in zip(inputs, given, strict=True)
        )
        return (yield from call(list, matrices))

    def for_texts(self, texts: Sequence[str]) -> Steps[Vectors]:
        """A row for each short text that is not a record, embedded as a document."""
        if self.model is None:
            raise ModelError("this needs an embedding model, and the Memory has embedder=None")
        embedded = yield from self._embedded(texts)
        yield from self.generation.read()  # no write follows that would detect a change of model
        if not texts:
            return np.zeros((0, self._dimensions or 0), np.float32)
        return np.array([embedded[text] for text in texts])

    def fingerprint(self) -> Steps[str | None]:
        """A tag to keep beside vectors, which changes with the store's model.

        It is None until the store has a model, so ask for it after embedding.
        """
        stored = yield from (self.generation.read() if self.model else self._store.model())
        return identity.fingerprint(stored) if stored else None

    def warm_up(self) -> Steps[None]:
        """Load the model, if there is one, and check that it is the store's."""
        if self.model:
            yield from self.for_queries(["ready"])

    def for_queries(self, queries: Sequence[str]) -> Steps[dict[str, Vectors]]:
        """A query that the model cannot read gets zeros, which are near to nothing."""
        with self._lock:
            known = {query: self._queries[query] for query in queries if query in self._queries}
        if missing := [query for query in dict.fromkeys(queries) if query not in known]:
            model = yield from self._pinned_model()
            vectors = yield from model.embed(missing, queries=True)
            yield from self.check(vectors.shape[1], claim=False)
            if (yield from self._can_probe()):
                yield from self._check_probe()
            yield from self.measured()
            if model.reads:
                vectors[~np.array((yield from call(list, map(model.reads, missing))))] = 0
            known.update(zip(missing, vectors, strict=True))
            with self._lock:
                self._queries.update(known)
        return known

    def measured(self) -> Steps[Unrelated | None]:
        """`unrelated`, which is measured now if it has not been."""
        if self.model and self.unrelated is None:
            self.unrelated = yield from (yield from self._pinned_model()).unrelated()
        return self.unrelated

    def reads(self) -> Steps[Reads | None]:
        """The model's test of a text, if it has one. That may load the model, so `call` it."""
        return (yield from self._pinned_model()).reads if self.model else None

    def forget_queries(self) -> None:
        with self._lock:
            self._queries.clear()

    def check(self, dimensions: int, *, claim: bool) -> Steps[None]:
        """Raise unless the store has our model and this size. `claim` sets them if it has none."""
        if self._dimensions is None:
            stored = yield from self.generation.read()
            if stored is None and claim:
                stored = yield from self.generation.read((yield from self._identity(dimensions)))
            if stored is None:
                return
            if not (yield from self._is_ours(stored)):
                raise self._mismatch(stored)
            self._dimensions = stored["dimensions"]
        self.generation.check()
        if dimensions != self._dimensions:
            raise DimensionError(
                f"the store's vectors have {self._dimensions} dimensions, not {dimensions}"
            )

    def _embedded(self, texts: Iterable[str]) -> Steps[dict[str, Vectors]]:
        embedded: dict[str, Vectors] = {}
        # Batching texts of similar length minimises padding.
        distinct = sorted(dict.fromkeys(texts), key=len)
        for start in range(0, len(distinct), _BATCH):
            batch = distinct[start : start + _BATCH]
            vectors = yield from (yield from self._pinned_model()).embed(batch)
            yield from self.check(vectors.shape[1], claim=True)
            yield from self._check_probe()
            embedded.update(zip(batch, vectors, strict=True))
        return embedded

    def _identity(self, dimensions: int) -> Steps[Identity]:
        if self.model is None:
            return identity.of_ready_vectors(dimensions)
        probe = yield from self._probe_vector()
        if len(probe) != dimensions:
            raise DimensionError(
                f"{self.model.name!r} gives {len(probe)} dimensions, not {dimensions}"
            )
        return identity.of_model(self.model, probe)

    def _is_ours(self, stored: Identity) -> Steps[bool]:
        if self.model is None or stored["probe"] is None:
            return True  # the caller vouches for ready vectors, and only their size can be checked
        if identity.names_differ(stored, self.model):
            return False
        # Ready vectors need no model, so a name will do until the model embeds something.
        if identity.is_named_alike(stored, (yield from self._pinned_model())):
            return True
        return (yield from self._made_vectors_of(stored))

    def _can_probe(self) -> Steps[bool]:
        """A client that only searches may have no way to embed a document, which the probe is."""
        if self._embeds_documents and (stored := self.generation.identity) and stored["probe"]:
            try:
                yield from self._probe_vector()
            except ModelError as error:
                logger.warning("the store's model is known only by its name, since %s", error)
                self._embeds_documents = False
        return self._embeds_documents

    def _check_probe(self) -> Steps[None]:
        """Raise if our model has only the name of the store's."""
        if not self._probe_matched and (stored := self.generation.identity) and stored["probe"]:
            if not (yield from self._made_vectors_of(stored)):
                raise self._mismatch(stored)
            self._probe_matched = True

    def _made_vectors_of(self, stored: Identity) -> Steps[bool]:
        probe = yield from self._probe_vector()
        assert self.model
        return identity.is_made_by(stored, self.model, probe)

    def _pinned_model(self) -> Steps[Model]:
        """The model at the revision and with the recipe that made the store's vectors."""
        assert self.model
        if (model := self.model).pin:
            stored = yield from self.generation.read()
            if stored and identity.names_differ(stored, model):
                raise self._mismatch(stored)
            pinned = yield from model.pinned(stored and identity.pins_of(stored))
            with self._lock:  # the first to finish decides, so that two ways never mix
                self.model = pinned if self.model is model else self.model
        return self.model

    def _probe_vector(self) -> Steps[Vectors]:
        if self._probe is None:
            model = yield from self._pinned_model()
            self._probe = (yield from model.embed([identity.PROBE]))[0]
        return self._probe

    def _mismatch(self, stored: Identity) -> ModelError:
        assert self.model
        theirs, ours = repr(stored["name"]), repr(self.model.name)
        if theirs == ours:
            theirs += f" at the revision {stored['revision']}" if "revision" in stored else ""
            ours = "what now has that name"
        return ModelError(
            f"the store's vectors come from {theirs}, and {ours} is another model: open the store "
            "with its own, or with embedder=None to search text only, or to change its model with "
            "reembed"
        )


def _as_matrix(vector: Vectors | None) -> Vectors | None:
    return None if vector is None else vector[np.newaxis]
