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
from bench.compare.revisions import Revision
from bench.compare.systems import lance, ours
from bench.compare.timing import interleave
from bench.compare.workbench import LARGE, Workbench
from planner.text.analysis import analyse
from retrieval.embedding.models import DEFAULT_MODEL

_OPENINGS = 4  # times the number of contenders, so that each order of them comes up equally often


def measure(bench: Workbench) -> Result:
    log = bench.chat_log(LARGE)
    folder, (spare,) = log_table(log), bench.log_queries()
    effort = least_effort(folder, log, spare)
    queries = spare[: 1 + _OPENINGS * (len(bench.revisions) + 1)]
    jobs = {
        revision.name: _our_job(revision, bench.log_store(log, revision), queries)
        for revision in bench.revisions
    }
    contenders = {name: partial(_start_ours, job) for name, job in jobs.items()}
    contenders[LANCE] = partial(_start_lance, folder, effort)
    runs = interleave(contenders, queries[1:], warm_up=queries[:1])
    return Result(
        [
            Target(f"p50 / {LANCE}'s", runs[OURS].p50 / runs[LANCE].p50, "at most", 0.8),
            Target("records tokenised again", _analyses(jobs[OURS], queries[0]), "at most", 0),
        ],
        [Timing.of(name, run, max(run.answers)) for name, run in runs.items()],
        [
            f"{log.size:,} records, with the files in the system's cache. Python's start and the "
            "imports are timed. No model is loaded, and embedding a record would fail the run."
        ],
        bench.ratio_to_earlier(runs),
    )


def _our_job(revision: Revision, store: Path, queries: list[Query]) -> dict[str, Any]:
    """The arguments of `ask_ours`, but for the question."""
    vectors = ours.rehearse(store, queries, revision)
    return {
        "folder": str(revision.folder),
        "package": revision.package_name("retrieval"),
        "store": str(store),
        "now": END.isoformat(),
        "model": DEFAULT_MODEL,
        "vectors": {text: vector.tolist() for text, vector in vectors.items()},
    }


def _start_ours(job: dict[str, Any], query: Query) -> float:
    return _start("ours", job | {"text": query.text})


def _start_lance(folder: Path, effort: lance.Effort, query: Query) -> float:
    asked = {"text": query.text, "vector": query.vector.tolist()}
    return _start("lance", {"folder": str(folder), "effort": effort, **asked})


def _start(system: str, job: dict[str, Any]) -> float:
    """Run a new process, and return its peak MB."""
    command = [sys.executable, "-m", first_answer.__name__, system]
    return float(subprocess.check_output(command, input=json.dumps(job), text=True))


def _analyses(job: dict[str, Any], query: Query) -> int:
    with cProfile.Profile() as profile:
        first_answer.ask_ours(**job, text=query.text)
    return sum(each.callcount for each in profile.getstats() if each.code is analyse.__code__)
