"""From the start of a process to its first answer over 100,000 records, beside LanceDB."""

import cProfile
import json
import subprocess
import sys
from functools import partial
from pathlib import Path
from typing import Any

from bench.chatlog import END
from bench.compare import first_answer
from bench.compare.lance_setup import least_effort, log_table
from bench.compare.queries import Query
from bench.compare.results import LANCE, OURS, Result, Target, Timing
from bench.compare.systems import lance, ours
from bench.compare.timing import interleave
from bench.compare.workbench import LARGE, Workbench
from planner.text.analysis import analyse
from retrieval.embedding.models import DEFAULT_MODEL

_OPENINGS = 8


def measure(bench: Workbench) -> Result:
    log = bench.chat_log(LARGE)
    store, folder = bench.log_store(log), log_table(log)
    (spare,) = bench.log_queries()
    effort, queries = least_effort(folder, log, spare), spare[: _OPENINGS + 1]
    vectors = {text: each.tolist() for text, each in ours.rehearse(store, queries).items()}
    runs = interleave(
        {OURS: partial(_start_ours, store, vectors), LANCE: partial(_start_lance, folder, effort)},
        queries[1:],
        warm_up=queries[:1],
    )
    return Result(
        [
            Target(f"p50 / {LANCE}'s", runs[OURS].p50 / runs[LANCE].p50, "at most", 1),
            Target("records tokenised again", _analyses(store, vectors, queries[0]), "at most", 0),
        ],
        [Timing.of(name, run, max(run.answers)) for name, run in runs.items()],
        [
            f"{log.size:,} records, with the files in the system's cache. Python's start and the "
            "imports are timed. No model is loaded, and embedding a record would fail the run."
        ],
    )


def _our_job(store: Path, vectors: dict[str, Any], query: Query) -> dict[str, Any]:
    asked = {"text": query.text, "now": END.isoformat()}
    return {"store": str(store), "model": DEFAULT_MODEL, "vectors": vectors, **asked}


def _start_ours(store: Path, vectors: dict[str, Any], query: Query) -> float:
    return _start("ours", _our_job(store, vectors, query))


def _start_lance(folder: Path, effort: lance.Effort, query: Query) -> float:
    asked = {"text": query.text, "vector": query.vector.tolist()}
    return _start("lance", {"folder": str(folder), "effort": effort, **asked})


def _start(system: str, job: dict[str, Any]) -> float:
    """Run a new process, and return its peak MB."""
    command = [sys.executable, "-m", first_answer.__name__, system]
    return float(subprocess.check_output(command, input=json.dumps(job), text=True))


def _analyses(store: Path, vectors: dict[str, Any], query: Query) -> int:
    with cProfile.Profile() as profile:
        first_answer.ask_ours(**_our_job(store, vectors, query))
    return sum(each.callcount for each in profile.getstats() if each.code is analyse.__code__)
