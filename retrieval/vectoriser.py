"""Makes a store's vectors, and sees to it that one model made them all."""

import json
import threading
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from cachetools import LRUCache
from xxhash import xxh3_64_hexdigest

from executors.errors import ModelError
from executors.found import Vectors
from executors.records import Record
from executors.steps import Steps
from executors.stores.base import Store
from planner.passages import embedding_inputs
from retrieval.embedding import Model

# Stores keep this text's vector, so it must never change.
_PROBE = "On Tuesday the team moved 42 boxes to the harbour, and Ana asked why."
_SAME_MODEL = 0.999  # cosine; leaves room for other hardware's rounding
_BATCH = 256  # texts
_QUERIES_KEPT = 2048


class Vectoriser:
    def __init__(self, store: Store, model: Model | None) -> None:
        self.model = model
        self._store = store
        self._dimensions: int | None = None  # set once the store is known to have our model
        self._probe: Vectors | None = None
        self._queries: LRUCache[str, Vectors] = LRUCache(_QUERIES_KEPT)
        self._lock = threading.Lock()

    def check_name(self) -> Steps[None]:
        """Refuse another model as early as can be done without loading ours."""
        if self.model and self.model.known_by_name:
            stored = yield from self._store.model()
            if stored and stored["known_by_name"] and stored["name"] != self.model.name:
                raise self._mismatch(stored)

    def for_records(
        self, records: Sequence[Record], given: Sequence[Vectors | None]
    ) -> Steps[list[Vectors | None]]:
        """A matrix for each record: its ready vector, or one row for each of its passages."""
        inputs = [
            embedding_inputs(record.text, record.title) if self.model and vector is None else []
            for record, vector in zip(records, given, strict=True)
        ]
        embedded = yield from self._embedded(text for each in inputs for text in each)
        for dimensions in sorted(sizes := {len(each) for each in given if each is not None}):
            if len(sizes) > 1:
                raise ModelError(f"the vectors given differ in length: {sorted(sizes)}")
            yield from self.check(dimensions, claim=True)
        return [
            np.array([embedded[text] for text in each]) if each else _as_matrix(vector)
            for each, vector in zip(inputs, given, strict=True)
        ]

    def for_texts(self, texts: Sequence[str]) -> Steps[Vectors]:
        """A row for each short text that is not a record, embedded as a document."""
        if self.model is None:
            raise ModelError("this needs an embedding model, and the Memory has embedder=None")
        embedded = yield from self._embedded(texts)
        if not texts:
            return np.zeros((0, self._dimensions or 0), np.float32)
        return np.array([embedded[text] for text in texts])

    def fingerprint(self) -> Steps[str | None]:
        """A tag to keep beside vectors, which changes with the store's model.

        It is None until the store has a model, so ask for it after embedding.
        """
        stored = yield from self._store.model()
        return _fingerprint(stored) if stored else None

    def for_queries(self, queries: Sequence[str]) -> Steps[dict[str, Vectors]]:
        with self._lock:
            known = {query: self._queries[query] for query in queries if query in self._queries}
        if missing := [query for query in dict.fromkeys(queries) if query not in known]:
            assert self.model
            vectors = yield from self.model.embed(missing, queries=True)
            yield from self.check(vectors.shape[1], claim=False)
            known.update(zip(missing, vectors, strict=True))
            with self._lock:
                self._queries.update(known)
        return known

    def check(self, dimensions: int, *, claim: bool) -> Steps[None]:
        """Raise unless vectors of this size from our model belong in the store."""
        if self._dimensions is None:
            stored = yield from self._store.model()
            if stored is None and claim:
                stored = yield from self._store.model((yield from self._identity(dimensions)))
            if stored is None:
                return
            if not (yield from self._is_ours(stored)):
                raise self._mismatch(stored)
            self._dimensions = stored["dimensions"]
        if dimensions != self._dimensions:
            raise ModelError(
                f"the store's vectors have {self._dimensions} dimensions, not {dimensions}"
            )

    def _embedded(self, texts: Iterable[str]) -> Steps[dict[str, Vectors]]:
        embedded: dict[str, Vectors] = {}
        # Texts of like length share a batch, which saves a transformer its padding.
        distinct = sorted(dict.fromkeys(texts), key=len)
        for start in range(0, len(distinct), _BATCH):
            assert self.model
            batch = distinct[start : start + _BATCH]
            vectors = yield from self.model.embed(batch)
            yield from self.check(vectors.shape[1], claim=True)
            embedded.update(zip(batch, vectors, strict=True))
        return embedded

    def _identity(self, dimensions: int) -> Steps[dict[str, Any]]:
        if self.model is None:
            return {"name": None, "known_by_name": False, "dimensions": dimensions, "probe": None}
        probe = yield from self._probe_vector(self.model)
        if len(probe) != dimensions:
            raise ModelError(f"{self.model.name!r} gives {len(probe)} dimensions, not {dimensions}")
        return {
            "name": self.model.name,
            "known_by_name": self.model.known_by_name,
            "dimensions": dimensions,
            "probe": probe.tolist(),
        }

    def _is_ours(self, stored: Mapping[str, Any]) -> Steps[bool]:
        if self.model is None or stored["probe"] is None:
            return True  # the caller vouches for ready vectors, and only their size can be checked
        if self.model.known_by_name and stored["known_by_name"]:
            return bool(stored["name"] == self.model.name)
        ours = yield from self._probe_vector(self.model)
        theirs = np.array(stored["probe"], np.float32)
        # By distance and not cosine, so that a function which returns zeros still matches itself.
        return len(ours) == len(theirs) and ((ours - theirs) ** 2).sum() <= 2 * (1 - _SAME_MODEL)

    def _probe_vector(self, model: Model) -> Steps[Vectors]:
        if self._probe is None:
            self._probe = (yield from model.embed([_PROBE]))[0]
        return self._probe

    def _mismatch(self, stored: Mapping[str, Any]) -> ModelError:
        assert self.model
        return ModelError(
            f"the store's vectors come from {stored['name']!r}, and {self.model.name!r} is another "
            "model: open the store with its own, or with embedder=None to search text only"
        )


def _fingerprint(stored: Mapping[str, Any]) -> str:
    described = json.dumps([stored["name"], stored["dimensions"], stored["probe"]])
    return xxh3_64_hexdigest(described.encode())


def _as_matrix(vector: Vectors | None) -> Vectors | None:
    return None if vector is None else vector[np.newaxis]
