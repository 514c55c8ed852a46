"""Shows the progress of work that turns out to take a while."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from time import monotonic

from retrieval.files.batches import Progress

QUIET_SECONDS = 2.0


@contextmanager
def progress_if_slow() -> Iterator[Progress]:
    due = monotonic() + QUIET_SECONDS
    shown: Progress | None = None

    def report(stage: str, done: int, total: int) -> None:
        nonlocal shown
        if shown is None and monotonic() >= due:
            from retrieval.evaluation.progress import progress_on_stderr

            shown = display.enter_context(progress_on_stderr())
        if shown:
            shown(stage, done, total)

    with ExitStack() as display:
        yield report
