"""LanceDB's table of a chat log, and the least effort at which its index is accurate enough."""

import json
from collections.abc import Sequence
from itertools import product
from pathlib import Path

from bench.chatlog import ChatLog
from bench.compare.exact import exact_top, share_found
from bench.compare.queries import Query
from bench.compare.systems import lance
from bench.compare.workbench import kept

WANTED_SHARE = 0.98  # of the exact top 10, as is asked of our vector pass

_PROBES = (5, 10, 15, 20, 30, 50, 1000)
_REFINEMENTS = (None, 2, 5)


def log_table(log: ChatLog) -> Path:
    return kept(
        f"lancedb-{lance.VERSION}-{log.name}",
        lambda folder: lance.fill(folder, {"only": log.records()}, vector_index=True),
    )


def least_effort(folder: Path, log: ChatLog, queries: Sequence[Query]) -> lance.Effort:
    """The queries' filters all keep the same share. The answer is kept with the table."""
    note = folder / f"effort-{len(queries[0].buckets or ())}.json"
    if not note.exists():
        note.write_text(json.dumps(_calibrate(folder, log, queries)))
    return lance.Effort(*json.loads(note.read_text()))


def _calibrate(folder: Path, log: ChatLog, queries: Sequence[Query]) -> lance.Effort:
    table, exact = lance.open_table(folder), exact_top(log, queries)
    efforts = [lance.Effort(*each) for each in product(_PROBES, _REFINEMENTS)]
    for effort in efforts:
        found = [lance.nearest(table, effort, query) for query in queries]
        if share_found(found, exact) >= WANTED_SHARE:
            return effort
    return efforts[-1]
