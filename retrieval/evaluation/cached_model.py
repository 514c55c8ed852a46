"""The one model that every system in an evaluation shares."""

from functools import partial
from pathlib import Path
from time import perf_counter

from executors.drivers.steps import run
from executors.vectors import Vectors
from retrieval.embedding.models import Embedder, EmbedderLike, Model
from retrieval.evaluation.vector_cache import VectorCache


class CachedModel:
    """Embeds through a cache on disk, and counts the seconds so that latency can leave them out."""

    def __init__(self, model: Model, folder: Path) -> None:
        self.name = model.name
        self.seconds = 0.0
        self._model = model
        key = model.name if model.known_by_name else _folder_key(Path(model.name))
        queries_key = key if model.queries is model.documents else f"{key}\0queries"
        self._documents = VectorCache(key, partial(self._embed, queries=False), folder)
        self._queries = VectorCache(queries_key, partial(self._embed, queries=True), folder)

    @staticmethod
    def is_identifiable(model: Model) -> bool:
        """Whether a later run can identify the model and reuse its cache. Not so a function."""
        return model.known_by_name or Path(model.name).is_dir()

    @property
    def embedder(self) -> EmbedderLike:
        """For `Memory(embedder=)`. A store identifies it as it would the unwrapped model."""
        if self._model.known_by_name:
            return Embedder(self.name, self.documents, self.queries)
        return self.queries

    def documents(self, texts: list[str]) -> Vectors:
        return self._documents(texts)

    def queries(self, texts: list[str]) -> Vectors:
        started = perf_counter()
        vectors = self._queries(texts)
        self.seconds += perf_counter() - started
        return vectors

    def _embed(self, texts: list[str], *, queries: bool) -> Vectors:
        return run(self._model.embed(texts, queries=queries))


def _folder_key(folder: Path) -> str:
    """A name that changes when a model is exported again to the same folder."""
    files = sorted(file for file in folder.resolve().rglob("*") if file.is_file())
    return repr([(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files])
