"""Shows an evaluation's progress on standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic

import rich.console
import rich.progress

from executors.explain import printable
from retrieval.evaluation.runner import Progress

_LOG_SECONDS = 10


@contextmanager
def progress_on_stderr() -> Iterator[Progress]:
    """A bar on a terminal. A log gets a line now and then."""
    if not sys.stderr.isatty():
        yield _occasional_lines()
        return
    title = rich.progress.TextColumn("{task.description}", markup=False)
    columns = (title, rich.progress.BarColumn(), rich.progress.TaskProgressColumn())
    console = rich.console.Console(stderr=True)
    with rich.progress.Progress(
        *columns, console=console, transient=True, refresh_per_second=2
    ) as bar:
        task = bar.add_task("starting")
        yield lambda stage, done, total: bar.update(
            task, description=printable(stage), completed=done, total=total
        )


def _occasional_lines() -> Progress:
    due = monotonic()

    def log(stage: str, done: int, total: int) -> None:
        nonlocal due
        if total and monotonic() >= due:
            due = monotonic() + _LOG_SECONDS
            print(f"{printable(stage)} {done / total:.0%}", file=sys.stderr, flush=True)

    return log
