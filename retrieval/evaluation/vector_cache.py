"""Keeps embeddings on disk, so that a data set is embedded once however often it is evaluated."""

import os
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
import xxhash
from numpy.typing import ArrayLike, NDArray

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
