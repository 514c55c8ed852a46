"""A process that opens a store, answers one question and ends. Each system imports only its own.

It reads its job as JSON on standard input, and prints its peak MB once it has the answer.
"""

import json
import os
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

from bench.compare.resident import peak_mb


def ask_ours(
    folder: str, package: str, store: str, text: str, now: str, model: str, vectors: dict[str, Any]
) -> int:
    sys.path.append(folder)
    retrieval = import_module(package)

    def look_up(texts: list[str]) -> list[Any]:
        return [vectors[each] for each in texts]  # a record's text is not here, and would raise

    memory = retrieval.Memory(store, embedder=retrieval.Embedder(model, look_up), cache=False)
    return len(memory.search(text, now=now).hits)


def ask_lance(folder: str, text: str, vector: list[float], effort: list[Any]) -> int:
    import numpy as np

    from bench.compare.queries import Query
    from bench.compare.systems import lance

    query = Query(text, np.array(vector, np.float32), None)
    return len(lance.hybrid(lance.open_table(Path(folder)), lance.Effort(*effort), query))


def main() -> None:
    job = json.load(sys.stdin)
    if not (ask_ours(**job) if sys.argv[1] == "ours" else ask_lance(**job)):
        sys.exit("nothing was found")
    print(peak_mb(), flush=True)
    os._exit(0)  # the time to the answer is wanted, without that of clearing up


if __name__ == "__main__":
    main()
