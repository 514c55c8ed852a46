"""Adding one record to 100,000 and searching at once, which shows any rebuilding of an index."""

import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

from bench.chatlog import END
from bench.compare.queries import Query
from bench.compare.results import Result, Target, Timing
from bench.compare.systems import ours
from bench.compare.systems.records import Record
from bench.compare.timing import interleave
from bench.compare.workbench import LARGE, Workbench, scratch

_ADDING = "add, then search"
_FLOOR = "bare commit, then warm search"
_QUERIES = 300
_WARM_UP = 30

Task = tuple[Record, Query]


def measure(bench: Workbench) -> Result:
    log = bench.chat_log(LARGE)
    store = bench.log_store(log)
    spare, queries = bench.log_queries(_QUERIES)
    asked = spare[:_WARM_UP] + queries
    vectors = ours.rehearse(store, asked)
    # The conversation goes on: later turns, in new threads.
    later = replace(log, size=len(asked), seed=log.seed + 1).records()
    news = [each | {"id": None, "time": END, "thread": f"later-{each['thread']}"} for each in later]
    tasks = list(zip(news, asked, strict=True))
    with (
        scratch() as folder,
        ours.open_memory(_copy(store, folder), vectors) as growing,
        ours.opened(store, vectors) as search_unchanged,
        _bare_commits(folder / "bare.db") as commit,
    ):

        def add_then_search(task: Task) -> None:
            growing.add(**task[0])
            ours.search(growing, task[1])

        def commit_then_search(task: Task) -> None:
            commit(task[0])
            search_unchanged(task[1])

        contenders = {_ADDING: add_then_search, _FLOOR: commit_then_search}
        runs = interleave(contenders, tasks[-len(queries) :], warm_up=tasks[: -len(queries)])
        runs |= interleave({"bare commit": commit}, news)
    adding, floor = runs[_ADDING], runs[_FLOOR]
    return Result(
        [
            Target("p50 / a commit and a warm search", adding.p50 / floor.p50, "at most", 2),
            Target("p95 / a commit and a warm search", adding.p95 / floor.p95, "at most", 2),
        ],
        [Timing.of(name, run) for name, run in runs.items()],
        [
            f"{log.size:,} records. The bare commit puts the same text and vector in a SQLite "
            "table with no index, on the same disk and as durably (WAL, synchronous FULL)."
        ],
    )


def _copy(store: Path, folder: Path) -> Path:
    return shutil.copytree(store.parent, folder / "copy") / store.name


@contextmanager
def _bare_commits(path: Path) -> Iterator[Callable[[Record], object]]:
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE bare (text, vector)"
        )
        yield lambda record: db.execute(
            "INSERT INTO bare VALUES (?, ?)", (record["text"], record["vector"].tobytes())
        )
