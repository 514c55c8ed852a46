"""`Memory.import_files`. The readers are loaded only when it is called."""

import inspect
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from executors.drivers.steps import Steps, call, closing
from executors.forking import delaying_forks
from planner.checks import check_flag, refusal
from planner.times import ZoneLike, read_zone
from retrieval.files.batches import no_progress
from retrieval.files.report import ImportReport
from retrieval.operations import Operations

if TYPE_CHECKING:
    from retrieval.files.importing import StagedImport

E = TypeVar("E", bound=StrEnum)


def import_files(
    operations: Operations,
    paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    *,
    map: Mapping[str, str] | None = None,
    other_columns: Literal["metadata", "ignore"] | None = None,
    date_order: Literal["day-first", "month-first"] | None = None,
    format: str | None = None,
    encoding: str | None = None,
    tz: ZoneLike | None = None,
    visibility: str | None = None,
    audience: Sequence[str] | None = None,
    dry_run: bool = False,
    skip_bad: bool = False,
    progress: Callable[[str, int, int], object] | None = None,
) -> Steps[ImportReport]:
    """Store the records in files, folders and zips, as `recallplan import` does.

    `progress` is called with a stage's name, the amount done, and the total or 0.
    """
    backend, files = operations.backend, ExitStack()
    check_flag("dry_run", dry_run)
    if progress is not None and (not callable(progress) or inspect.iscoroutinefunction(progress)):
        raise refusal("progress", "a function that is not async", progress)

    def stage() -> "StagedImport":
        with delaying_forks():
            from retrieval.files.access import Access
            from retrieval.files.columns import OtherColumns
            from retrieval.files.dates import DateOrder
            from retrieval.files.importing import ImportOptions, StagedImport

        options = ImportOptions(
            _mapping({} if map is None else map),
            _choice("other_columns", OtherColumns, other_columns),
            _choice("date_order", DateOrder, date_order),
            format,
            encoding,
            backend.tz if tz is None else read_zone(tz),
            check_flag("skip_bad", skip_bad),
            Access.given(visibility, audience),
        )
        return StagedImport(files, _paths(paths), options, backend.now(), progress or no_progress)

    def steps() -> Steps[ImportReport]:
        staged = yield from call(stage)
        if dry_run:
            return (yield from call(staged.preview))
        return (yield from staged.store(operations.store))

    return (yield from closing(steps(), call(files.close)))


def _paths(given: object) -> list[Path]:
    is_many = isinstance(given, Iterable) and not isinstance(given, str | bytes)
    paths: list[Any] = list(given) if isinstance(given, Iterable) and is_many else [given]
    if not paths or not all(isinstance(x, str | os.PathLike) and os.fspath(x) for x in paths):
        raise refusal("paths", "a path, or a list of at least one", given)
    # `Path.expanduser` would raise for a name like "~draft.md".
    return [Path(os.path.expanduser(path)) for path in paths]  # noqa: PTH111


def _mapping(given: object) -> dict[str, str]:
    if not isinstance(given, Mapping) or not all(isinstance(x, str) for x in given.values()):
        raise refusal("map", "a mapping from fields to columns, like {'text': 'Message'}", given)
    return dict(given)


def _choice(name: str, choices: type[E], given: object) -> E | None:
    if given is not None and given not in list(choices):
        raise refusal(name, " or ".join(repr(each.value) for each in choices), given)
    return None if given is None else choices(str(given))
