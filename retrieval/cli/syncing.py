"""`recallplan sync`. Modules that only it needs are imported on use."""

import json
import os
import signal
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from executors.drivers.steps import run
from executors.printing import printable
from executors.stores.commits import tracking_commits
from planner.errors import InputError
from planner.request import DEFAULT_TENANT
from planner.times import read_zone
from planner.visibility import Viewer
from retrieval.cli.options import (
    DEFAULT_STORE,
    AudienceOption,
    DateOrderOption,
    EmbedderOption,
    EncodingOption,
    JsonOption,
    StoreOption,
    TenantOption,
    VisibilityOption,
    ZoneOption,
)
from retrieval.cli.output import progress_on_stderr, show, show_note, show_result
from retrieval.cli.stores import open_or_create, open_store, store_exists
from retrieval.cli.viewers import with_viewer_options
from retrieval.embedding.models import DEFAULT_MODEL
from retrieval.files.access import Access
from retrieval.files.decoding import check_encoding
from retrieval.memory import operations_of

if TYPE_CHECKING:
    from retrieval.files.sync.report import SyncReport


@with_viewer_options
def sync(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="Of notes or transcripts.")],
    watch: Annotated[bool, typer.Option("--watch", help="Go on, until Ctrl-C.")] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what would change, and change nothing.")
    ] = False,
    allow_empty: Annotated[
        bool,
        typer.Option("--allow-empty", help="Remove even if it is empty, missing or unreadable."),
    ] = False,
    adopt: Annotated[
        bool, typer.Option("--adopt", help="Take over what import stored from its files.")
    ] = False,
    date_order: DateOrderOption = None,
    encoding: EncodingOption = None,
    visibility: VisibilityOption = None,
    audience: AudienceOption = None,
    tz: ZoneOption = "UTC",
    store: StoreOption = DEFAULT_STORE,
    tenant: TenantOption = DEFAULT_TENANT,
    viewer: Viewer | None = None,
    embedder: EmbedderOption = DEFAULT_MODEL,
    as_json: JsonOption = False,
) -> None:
    """Keep the tenant equal to a folder, through edits, renames and deletions.

    It removes only what a sync brought in.

    \b
    Examples:
    recallplan sync notes/ --dry-run
    recallplan sync notes/ --watch
    """
    from retrieval.files.sync.run import SyncOptions, sync_folder
    from retrieval.files.sync.watching import watch_folder

    check_encoding(encoding)
    read_zone(tz)
    if watch and dry_run:
        raise InputError("--dry-run shows one sync, so it cannot go with --watch")
    if not folder.is_dir():
        if folder.exists():
            raise InputError(f"{folder} is not a folder: sync its folder, or import it")
        if not (allow_empty and store_exists(store)):
            advice = "; to remove what was synced from it, pass --allow-empty" * (not allow_empty)
            raise InputError(f"there is no folder {folder}{advice}")
    if access := Access.given(visibility, audience):  # checked before a store is created
        access.check_seen_by(viewer)
    options = SyncOptions(dry_run, allow_empty, adopt, date_order, encoding, access)
    root, here, shown = folder.resolve(), Path.cwd(), set[str]()

    def sync_once(verify: bool) -> "SyncReport":
        with progress_on_stderr() as progress:
            steps = sync_folder(operations.store, root, options, progress, verify=verify)
            return run(tracking_commits(steps))

    def sync_and_log(verify: bool) -> None:
        with suppress(OSError):  # the current folder may have been replaced, with the synced one
            os.chdir(here)
        report = sync_once(verify)
        if (remarks := set(_remarks(report))) - shown or verify or report.has_changes:
            _print_remarks([line for line in _remarks(report) if line not in shown])
            show(json.dumps(report.to_dict()) if as_json else report.summary())
        shown.clear()
        shown.update(remarks)

    with ExitStack() as stack:
        if dry_run and not store_exists(store):
            blank = Path(stack.enter_context(tempfile.TemporaryDirectory()), "blank.db")
            memory = stack.enter_context(open_store(str(blank), tenant, viewer, embedder, tz))
        else:
            memory = stack.enter_context(open_or_create(store, tenant, viewer, embedder, tz))
        operations = operations_of(memory)
        run(operations.backend.ready())
        if watch:
            previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
            stack.callback(signal.signal, signal.SIGTERM, previous)
            with suppress(KeyboardInterrupt):  # which is how it is meant to end
                watch_folder(root, sync_and_log, show_note)
            return
        report = sync_once(verify=True)
    _print_remarks(_remarks(report))
    files = [f"{change:8}{printable(file)}" for file, change in report.files.items() if dry_run]
    show_result(as_json, report.to_dict(), "\n".join([*files, report.summary()]))
    if report.unread:
        raise typer.Exit(1)


def _remarks(report: "SyncReport") -> list[str]:
    unread = (f"unread, and its records kept: {each}" for each in report.unread)
    return [*(f"note: {note}" for note in report.notes), *unread]


def _print_remarks(lines: list[str]) -> None:
    for line in lines:
        print(printable(line), file=sys.stderr)
