"""`recallplan import` and `export`. Modules that only they need are imported on use."""

import sys
from contextlib import ExitStack
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from executors.drivers.steps import run
from executors.printing import clipped, printable, restriction
from executors.stores.commits import tracking_commits
from planner.checks import refusal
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
from retrieval.cli.output import progress_on_stderr, show_note, show_result
from retrieval.cli.stores import is_part_of_a_database, open_existing, open_or_create
from retrieval.cli.viewers import with_viewer_options
from retrieval.embedding.models import DEFAULT_MODEL
from retrieval.files.access import Access
from retrieval.files.columns import OtherColumns
from retrieval.files.formats import FORMATS
from retrieval.files.readers.base import STREAM
from retrieval.files.report import ImportReport
from retrieval.memory import operations_of

_LONGEST_LINE = 75  # which with its indent and ellipsis fits 80 columns
# Typer takes an option's choices from an enum.
_FormatName = StrEnum("_FormatName", [format.name for format in FORMATS])  # type: ignore[misc]


@with_viewer_options
def import_files(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="PATH...", help="Files, folders, zips, or - for standard input."),
    ],
    mapping: Annotated[
        list[str] | None,
        typer.Option("--map", metavar="FIELD=COLUMN", help="Where a field comes from. Repeatable."),
    ] = None,
    other_columns: Annotated[
        OtherColumns | None, typer.Option(help="For columns that map to no field.")
    ] = None,
    date_order: DateOrderOption = None,
    format: Annotated[_FormatName | None, typer.Option(help="Default: detected.")] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what was found, and store nothing.")
    ] = False,
    skip_bad: Annotated[
        bool, typer.Option("--skip-bad", help="List bad rows and files, and store the rest.")
    ] = False,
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
    """Store an app's export, notes, chats or tables, or restore a tenant's export.

    If a row is bad, nothing is stored. Running it again makes no duplicates, and finishes an
    interrupted run.

    \b
    Examples:
    recallplan import chatgpt-export.zip --dry-run
    recallplan import chat.json notes/
    recallplan import tickets.csv --map text=Summary --map time=Opened
    """
    from retrieval.files.importing import ImportOptions, StagedImport

    columns = dict(map(_field_and_column, mapping or ()))
    if access := Access.given(visibility, audience):  # checked before a store is created
        access.check_seen_by(viewer)
    options = ImportOptions(
        columns, other_columns, date_order, format, encoding, read_zone(tz), skip_bad, access
    )
    with ExitStack() as files, progress_on_stderr() as progress:
        staged = StagedImport(files, paths, options, datetime.now(UTC), progress)
        if dry_run:
            report = staged.preview()
        else:
            model = "none" if staged.export else embedder
            with open_or_create(
                store, tenant, viewer, model, tz, staged.records.dimensions
            ) as memory:
                report = run(tracking_commits(staged.store(operations_of(memory).store)))
    if not dry_run and not staged.is_as_named:
        show_note(f"read as {_formats(report)}; new or changed records: {report.written}")
    for note in report.notes:
        show_note(note)
    for item in report.skipped:
        print(f"skipped: {printable(item)}", file=sys.stderr)
    rest = _and(report.rows) + f", skipped {len(report.skipped)}" * bool(report.skipped)
    text = _preview(report, rest) if dry_run else f"imported {report.imported}{rest}"
    show_result(as_json, report.to_dict(), text)


def _and(rows: int) -> str:
    return f", and {rows} table row{'s' * (rows != 1)}" if rows else ""


def _formats(report: ImportReport) -> str:
    return ", ".join(f"{name} ({count})" for name, count in report.formats.items())


def _preview(report: ImportReport, rest: str) -> str:
    lines = [f"format: {_formats(report)}", f"files: {report.files}", ""]
    for record in report.sample:
        labels = (f"{record.time:%Y-%m-%d %H:%M %Z}", record.actor, record.title or record.thread)
        lines += (
            _cut(", ".join(filter(None, (restriction(record), *labels)))),
            "  " + _cut(record.text),
        )
    return "\n".join([*lines, "", f"would import {report.found}{rest}; nothing was stored"])


def _cut(text: str) -> str:
    return clipped(printable(text), _LONGEST_LINE)


@with_viewer_options
def export_tenant(
    file: Annotated[
        Path, typer.Argument(metavar="[FILE]", help="Where to write, or - for standard output.")
    ] = STREAM,
    store: StoreOption = DEFAULT_STORE,
    tenant: TenantOption = DEFAULT_TENANT,
    viewer: Viewer | None = None,
    embedder: EmbedderOption = "none",
    as_json: JsonOption = False,
) -> None:
    """Write out a whole tenant, with its vectors, state and tables, for import elsewhere.

    \b
    Example:
    recallplan export ana.jsonl --tenant ana
    recallplan import ana.jsonl --tenant ana --store mongodb://localhost/memory
    """
    from retrieval.files.exporting import export, replacing

    if is_part_of_a_database(file):
        raise InputError(
            f"{file} belongs to a database, which the export would replace: "
            "name another file, and the store to read with --store"
        )
    with open_existing(store, tenant, viewer, embedder) as memory, ExitStack() as stack:
        out = sys.stdout.buffer if file == STREAM else stack.enter_context(replacing(file))
        progress = (lambda *_: None) if out.isatty() else stack.enter_context(progress_on_stderr())
        count, rows = run(export(operations_of(memory).store, out, progress))
        out.flush()
    if file != STREAM:
        counts = {"exported": count} | ({"rows": rows} if rows else {})
        show_result(as_json, counts, f"exported {count}{_and(rows)}")


def _field_and_column(text: str) -> tuple[str, str]:
    field, equals, column = text.partition("=")
    if not equals:
        raise refusal("--map", "like text=Message", text)
    return field.strip().lower(), column.strip()
