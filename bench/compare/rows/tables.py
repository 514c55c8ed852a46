"""A run's rows: appending them against bare SQLite, exporting them, and searching beside them."""

import json
import shutil
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from bench.compare.processes import isolated
from bench.compare.resident import peak_mb, resident_mb
from bench.compare.results import Result, Target, Timing
from bench.compare.systems import ours
from bench.compare.timing import Run, interleave
from bench.compare.workbench import LARGE, Workbench, scratch
from retrieval import Memory
from retrieval.tables import get_table, hash_row, json_dumps_canonical

Row = dict[str, Any]

_APPEND, _BARE, _DUMPING = "append", "executemany", "json.dumps and executemany"
_BEFORE, _AFTER = "search without rows", "search beside the rows"
_ROUNDS = 6  # one for each order of the three contenders
_ROWS_PER_TICK = 100


def _holding(number: int) -> Row:
    return {"agent_id": _agent(number), "token_id": f"token_{number % 7}", "quantity": number / 8}


def _exchange(number: int) -> Row:
    return {
        "venue_id": "market",
        "token_id": f"token_{number % 7}",
        "exchange_event_type": "trade",
        "side": "buy" if number % 2 else "sell",
        "quantity": number % 40 + 0.5,
        "price": number % 900 / 4,
        "actor_agent_id": _agent(number),
        "counterparty_agent_id": _agent(number + 1),
        "additional_payload": {"order": number},
    }


def _oracle_call(number: int) -> Row:
    return {
        "agent_id": _agent(number),
        "engine": "model",
        "signature_id": "decide",
        "persona_id": "trader",
        "persona_hash": hash_row(_agent(number)),
        "representation_hash": hash_row(number // 500),
        "context_hash": hash_row(number),
        "value_json": json.dumps({"action": "wait", "ticks": number % 9}),
        "latency_ms": number % 700 + 0.5,
        "cache_hit": 0,
        "n_tool_calls": 0,
    }


# The narrowest table, a wide one, and one whose rows have an owner and an index.
_TABLES: dict[str, Callable[[int], Row]] = {
    "holdings": _holding,
    "exchange": _exchange,
    "oracle_calls": _oracle_call,
}


def measure(bench: Workbench) -> Result:
    size, result = bench.scaled(LARGE), Result()
    for table in _TABLES:
        runs = _time_appends(table, list(_rows(table, size)))
        ratio = runs[_APPEND].p50 / runs[_BARE].p50
        result.targets.append(Target(f"{table}: {_APPEND} / {_BARE}", ratio, "at most", 5))
        result.ratios[f"{table}: {_APPEND} / {_DUMPING}"] = runs[_APPEND].p50 / runs[_DUMPING].p50
        result.timings += (Timing.of(f"{table}: {name}", run) for name, run in runs.items())

    less, more = _export_growth(size), _export_growth(10 * size)
    searches = _time_searches(bench, size)
    slowdown = searches[_AFTER].p50 / searches[_BEFORE].p50
    result.targets += (
        Target("an export's memory growth, for 10 times the rows", more / less, "at most", 1.5),
        Target("a search beside the rows / one without", slowdown, "at most", 1.05),
    )
    result.timings += (Timing.of(name, run) for name, run in searches.items())
    result.notes += (
        f"{size:,} rows into a new file. Bare SQLite gets their JSON ready made, and puts it in a "
        "table of one column, in one transaction and with the store's journal and durability.",
        f"An export of exchange raises a process's peak by {less:,.0f} MB for {size:,} rows and "
        f"{more:,.0f} MB for {10 * size:,}, pyarrow's import included.",
        f"Searches are LoCoMo's, with {size:,} rows of each table spread over its tenants.",
    )
    return result


def _agent(number: int) -> str:
    return f"agent_{number % 50}"


def _rows(table: str, size: int) -> Iterator[Row]:
    return ({"tick": at // _ROWS_PER_TICK, **_TABLES[table](at)} for at in range(size))


def _time_appends(table: str, rows: Sequence[Row]) -> dict[str, Run]:
    complete = [get_table(table).row_model(**row).model_dump() for row in rows]
    texts = [(json_dumps_canonical(row),) for row in complete]
    with scratch() as folder, ExitStack() as stack:
        paths = (folder / f"{number}.db" for number in count())

        def new_files() -> tuple[Memory, sqlite3.Connection, sqlite3.Connection]:
            memory = stack.enter_context(Memory(next(paths), embedder=None))
            memory.tables.append(table, rows[:1], run="warm-up")
            bare, dumping = (stack.enter_context(closing(_bare_file(next(paths)))) for _ in "12")
            return memory, bare, dumping

        def insert(db: sqlite3.Connection, values: Any) -> None:
            with db:
                db.executemany("INSERT INTO rows VALUES (?)", values)

        contenders: dict[str, Callable[[Any], object]] = {
            _APPEND: lambda files: files[0].tables.append(table, rows),
            _BARE: lambda files: insert(files[1], texts),
            _DUMPING: lambda files: insert(files[2], ((json.dumps(row),) for row in complete)),
        }
        return interleave(contenders, [new_files() for _ in range(_ROUNDS)])


def _bare_file(path: Path) -> sqlite3.Connection:
    db = sqlite3.connect(path)
    db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE rows (j)")
    return db


def _export_growth(size: int) -> float:
    with scratch() as folder:
        with Memory(folder / ours.FILE, embedder=None) as memory:
            memory.tables.append("exchange", _rows("exchange", size))
        return isolated(_export, folder)


def _export(folder: Path) -> float:
    """The MB by which an export raises the peak."""
    with Memory(folder / ours.FILE, embedder=None) as memory:
        before = resident_mb()
        memory.tables.export(folder / "parquet")
        return peak_mb() - before


def _time_searches(bench: Workbench, size: int) -> dict[str, Run]:
    locomo = bench.conversations()
    with scratch() as folder, ExitStack() as stack:
        (plain := folder / "plain").mkdir()
        ours.fill(plain / ours.FILE, locomo.tenants)
        filled = shutil.copytree(plain, folder / "filled")
        vectors = ours.rehearse(plain / ours.FILE, [*locomo.warm_up, *locomo.queries])
        before, after = (
            stack.enter_context(ours.open_memory(each / ours.FILE, vectors))
            for each in (plain, filled)
        )
        for tenant in locomo.tenants:
            for table in _TABLES:
                rows = _rows(table, size // len(locomo.tenants))
                after.for_tenant(tenant).tables.append(table, rows)
        contenders = {_BEFORE: partial(ours.search, before), _AFTER: partial(ours.search, after)}
        return interleave(contenders, locomo.queries, warm_up=locomo.warm_up)
