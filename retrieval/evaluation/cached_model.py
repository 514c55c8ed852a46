"""Keeps embeddings on disk, so that a data set is embedded once however often it is evaluated."""

import json
import os
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from time import perf_counter

import numpy as np
import xxhash
from numpy.typing import ArrayLike, NDArray

from executors.drivers.steps import run
from executors.vectors import Vectors
from retrieval.embedding.models import Embedder, Model, Pins

_COMMIT_EVERY = 256  # texts; an interrupted run keeps all but the last batch


def default_cache_folder() -> Path:
    if folder := os.environ.get("RECALLPLAN_CACHE"):
        return Path(folder)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "recallplan"


class VectorCache:
    """Wraps an embedding function. `name` must change whenever the function's output would."""

    def __init__(self, name: str, embed: Callable[[list[str]], ArrayLike], folder: Path) -> None:
        self._embed = embed
        self._path = folder / f"vectors-{xxhash.xxh3_64_hexdigest(name.encode())}.db"
        folder.mkdir(parents=True, exist_ok=True)
        with closing(self._connect()) as db:
            db.execute("PRAGMA journal_mode = WAL")
            db.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")

    def __call__(self, texts: Sequence[str]) -> NDArray[np.float32]:
        keys = {text: xxhash.xxh3_128_digest(text.encode()) for text in texts}
        found: dict[str, bytes] = {}
        with closing(self._connect()) as db:
            for text, key in keys.items():
                if row := db.execute("SELECT vector FROM vectors WHERE key = ?", (key,)).fetchone():
                    found[text] = row[0]
            missing = sorted(keys.keys() - found.keys(), key=len)
            for start in range(0, len(missing), _COMMIT_EVERY):
                batch = missing[start : start + _COMMIT_EVERY]
                vectors = np.asarray(self._embed(batch), "<f4")
                found.update(zip(batch, (vector.tobytes() for vector in vectors), strict=True))
                with db:
                    db.executemany(
                        "INSERT OR REPLACE INTO vectors VALUES (?, ?)",
                        [(keys[text], found[text]) for text in batch],
                    )
        return np.stack([np.frombuffer(found[text], "<f4") for text in texts])

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect(self._path, timeout=60)


class CachedModel:
    """The model that all systems share. It counts its seconds, which latency leaves out."""

    def __init__(self, model: Model, folder: Path) -> None:
        self.name = model.name
        self.seconds = 0.0
        self._given, self._folder = model, folder
        self._pin(None)

    @staticmethod
    def is_identifiable(model: Model) -> bool:
        """Whether a later run can identify the model and reuse its cache. Not so a function."""
        return model.known_by_name or Path(model.name).is_dir()

    @property
    def model(self) -> Model:
        """For `Memory(embedder=)`. A store identifies it as it would the unwrapped model."""
        wrapped = replace(self._model, documents=self.documents, queries=self.queries)
        return replace(wrapped, pin=self._pin) if self._given.pin else wrapped

    @property
    def embedder(self) -> Embedder:
        """The same in the public form, which other releases accept too."""
        return Embedder(self.name, self.documents, self.queries)

    def documents(self, texts: list[str]) -> Vectors:
        return self._documents(texts)

    def queries(self, texts: list[str]) -> Vectors:
        started = perf_counter()
        vectors = self._queries(texts)
        self.seconds += perf_counter() - started
        return vectors

    def _pin(self, pins: Pins | None) -> Model:
        """Follow a store's pins, so that the baselines have the same vectors as the store."""
        model = self._model = self._given.pin(pins) if self._given.pin else self._given
        key = model.name if model.known_by_name else _folder_key(Path(model.name))
        if model.pins:
            key += json.dumps(model.pins, sort_keys=True)
        queries_key = key if model.queries is model.documents else f"{key}\0queries"
        self._documents = VectorCache(key, partial(self._embed, queries=False), self._folder)
        self._queries = VectorCache(queries_key, partial(self._embed, queries=True), self._folder)
        return replace(model, documents=self.documents, queries=self.queries)

    def _embed(self, texts: list[str], *, queries: bool) -> Vectors:
        return run(self._model.embed(texts, queries=queries))


def _folder_key(folder: Path) -> str:
    """A name that changes when a model is exported again to the same folder."""
    files = sorted(file for file in folder.resolve().rglob("*") if file.is_file())
    return repr([(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files])
