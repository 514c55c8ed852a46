"""Embedders, and the checks on what they return."""

import os
import threading
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from executors.drivers.steps import Steps, call
from executors.errors import ModelError
from executors.vectors import Vectors, unit_rows
from planner.checks import check_text, refusal
from planner.errors import RecallplanError

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"

Embed = Callable[[list[str]], ArrayLike | Awaitable[ArrayLike]]


@dataclass(frozen=True)
class Embedder:
    """A named model. `queries` is for one that embeds questions differently from documents.

    Each function takes a list of texts and returns a vector for each; it may be async.
    """

    name: str
    documents: Embed
    queries: Embed | None = None

    def __post_init__(self) -> None:
        check_text("an embedder's name", self.name)
        if not callable(self.documents) or not (self.queries is None or callable(self.queries)):
            raise refusal("an embedder's documents and queries", "functions", self)


EmbedderLike = str | os.PathLike[str] | Embed | Embedder | None


@dataclass(frozen=True)
class Model:
    """The common form of everything that `embedder=` accepts."""

    name: str
    documents: Embed
    queries: Embed
    known_by_name: bool  # False for a folder or a bare function, identified by a probe vector

    @classmethod
    def of(cls, embedder: EmbedderLike) -> "Model | None":
        if embedder is None:
            return None
        if isinstance(embedder, Embedder):
            return cls(
                embedder.name, embedder.documents, embedder.queries or embedder.documents, True
            )
        if isinstance(embedder, str | os.PathLike):
            name = check_text("embedder", os.fspath(embedder))
            embed = partial(embed_with, name)
            return cls(name, embed, embed, not Path(name).is_dir())
        if callable(embedder):
            name = getattr(embedder, "__name__", type(embedder).__name__)
            return cls(f"function {name}", embedder, embedder, False)
        raise refusal(
            "embedder", "a model name, a folder, a function, an Embedder or None", embedder
        )

    def embed(self, texts: Sequence[str], *, queries: bool = False) -> Steps[Vectors]:
        try:
            returned = yield from call(self.queries if queries else self.documents, list(texts))
            vectors = np.asarray(returned, np.float32)
        except RecallplanError:
            raise
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise ModelError(f"the embedder {self.name!r} failed: {cause}") from error
        if vectors.ndim != 2 or len(vectors) != len(texts) or not vectors.size:
            raise ModelError(
                f"the embedder {self.name!r} returned shape {vectors.shape} for {len(texts)} "
                "texts: it must return one vector for each"
            )
        if not np.isfinite(vectors).all():
            raise ModelError(f"the embedder {self.name!r} returned NaN or infinity")
        return unit_rows(vectors)


def read_vector(vector: object) -> Vectors:
    """A caller's ready vector, at unit length."""
    try:
        values = np.asarray(vector, np.float32)
    except (TypeError, ValueError):
        values = np.zeros(0, np.float32)
    if values.ndim != 1 or not values.any() or not np.isfinite(values).all():
        raise refusal("vector", "a flat list of finite numbers, not all zero", vector)
    return unit_rows(values)


_loaded: dict[str, Callable[[Sequence[str]], Vectors]] = {}
_loading = threading.Lock()


def embed_with(name: str, texts: list[str]) -> Vectors:
    """Embed with a hub model or a folder, which is loaded on first use and once a process."""
    with _loading:
        if name not in _loaded:
            from retrieval.embedding.onnx_model import load

            _loaded[name] = load(name)
    return _loaded[name](texts)
