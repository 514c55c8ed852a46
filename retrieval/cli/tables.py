"""`recallplan tables`. The modules that load pydantic are imported on use."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import asdict
from itertools import groupby, pairwise
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperGroup

from executors.drivers.steps import run as run_steps
from executors.printing import printable, wrapped
from executors.stores.commits import tracking_commits
from executors.stores.table_rows import LAST_TICK
from planner.checks import json_from, refusal
from planner.errors import InputError
from planner.request import DEFAULT_TENANT
from planner.visibility import Viewer
from retrieval.browsing import DEFAULT_LIMIT
from retrieval.cli.options import (
    DEFAULT_STORE,
    EmbedderOption,
    JsonOption,
    StoreOption,
    TenantOption,
)
from retrieval.cli.output import show_json, show_lines, show_note, show_result, warnings_as_notes
from retrieval.cli.stores import open_existing, open_or_create
from retrieval.cli.viewers import with_viewer_options
from retrieval.embedding.models import DEFAULT_MODEL
from retrieval.memory import operations_of

if TYPE_CHECKING:
    from retrieval.runs.reading import ReadRow

_TableArgument = Annotated[str, typer.Argument(metavar="TABLE", help="Such as messages.")]
_FolderArgument = Annotated[str, typer.Argument(metavar="FOLDER")]
_RunOption = Annotated[str | None, typer.Option(help="Only this run. Default: all.")]


class _ListingByDefault(TyperGroup):
    """Takes `tables --store S` for `tables list --store S`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        is_bare = not args or (args[0].startswith("-") and args[0] != "--help")
        # A command's name that follows an option's value, as in `--store S read`.
        late = [x for before, x in pairwise(args) if x in self.commands and before[:1] != "-"]
        if is_bare and late:
            raise InputError(f"put {late[0]} before the options, right after tables")
        return super().parse_args(ctx, ["list", *args] if is_bare else args)


app = typer.Typer(
    cls=_ListingByDefault,
    help="""Read, export and load the typed rows of agents' runs.

    \b
    Examples:
    recallplan tables
    recallplan tables read messages --run market --ticks 0-99
    """,
    rich_markup_mode=None,
)


@app.command("list")
@with_viewer_options
def list_runs(
    store: StoreOption = DEFAULT_STORE,
    tenant: TenantOption = DEFAULT_TENANT,
    viewer: Viewer | None = None,
    as_json: JsonOption = False,
) -> None:
    """Count each run's rows. This is the default.

    Example: recallplan tables list --viewer ana
    """
    with open_existing(store, tenant, viewer) as memory:
        runs = memory.tables.runs()
    lines = (wrapped(f"{run}: {_counted(counts)}") for run, counts in runs.items())
    show_result(as_json, {"runs": runs}, "\n".join(lines) or "no rows")


@app.command()
def describe(table: _TableArgument, as_json: JsonOption = False) -> None:
    """Show a table's columns. It needs no store.

    Example: recallplan tables describe holdings
    """
    from retrieval.tables import get_table

    found = get_table(table)
    width = max(len(each.name) for each in found.columns)
    lines = [f"{found.name}, version {found.version}"]
    lines += (f"  {x.name:{width}}  {x.type}{' or null' * x.nullable}" for x in found.columns)
    described = {name: each for name, each in asdict(found).items() if name != "row_model"}
    show_result(as_json, described, "\n".join(lines))


@app.command()
@with_viewer_options
def read(
    table: _TableArgument,
    where: Annotated[
        str | None, typer.Option(metavar="JSON", help='A filter, such as {"agent_id": "bo"}.')
    ] = None,
    ticks: Annotated[
        str | None, typer.Option(help="Such as 5, 100- or 100-199, which includes 199.")
    ] = None,
    run: _RunOption = None,
    limit: Annotated[int, typer.Option("--limit", "-n", help="How many rows.")] = DEFAULT_LIMIT,
    cursor: Annotated[str | None, typer.Option(help="Continue after an earlier page.")] = None,
    store: StoreOption = DEFAULT_STORE,
    tenant: TenantOption = DEFAULT_TENANT,
    viewer: Viewer | None = None,
    as_json: JsonOption = False,
) -> None:
    """Show rows by run and tick, a page at a time.

    Example: recallplan tables read holdings --where '{"agent_id": "bo"}'
    """
    from retrieval.runs.reading import RowReader
    from retrieval.runs.selecting import select_rows
    from retrieval.tables import get_table

    found = get_table(table)
    selection = select_rows(found, json_from("--where", where), _tick_range(ticks), run)
    with open_existing(store, tenant, viewer) as memory:
        reader = run_steps(RowReader.open(operations_of(memory).store))
        rows, next_cursor = run_steps(reader.plain_page(selection, limit, cursor))
    if as_json:
        values = [{"run": row.place.run, **row.values} for row in rows]
        show_json({"rows": values, "next_cursor": next_cursor})
        return
    columns = [each.name for each in found.columns if each.name not in found.partitioning]
    show_lines(_row_lines(rows, columns) if rows else ["no rows"])
    if next_cursor:
        show_note(f"for more, add --cursor {next_cursor}")


@app.command()
@with_viewer_options
def export(
    folder: _FolderArgument,
    run: _RunOption = None,
    table: Annotated[list[str] | None, typer.Option(help="Only this table. Repeatable.")] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace an export even if it has more rows.")
    ] = False,
    store: StoreOption = DEFAULT_STORE,
    tenant: TenantOption = DEFAULT_TENANT,
    viewer: Viewer | None = None,
    as_json: JsonOption = False,
) -> None:
    """Write the rows as Parquet.

    Example: recallplan tables export market-log --run market
    """
    with open_existing(store, tenant, viewer) as memory:
        counts = memory.tables.export(folder, run=run, tables=table or None, overwrite=overwrite)
    show_result(as_json, {"exported": counts}, wrapped(f"exported {_counted(counts)}"))


@app.command()
@with_viewer_options
def load(
    folder: _FolderArgument,
    store: StoreOption = DEFAULT_STORE,
    tenant: TenantOption = DEFAULT_TENANT,
    viewer: Viewer | None = None,
    embedder: EmbedderOption = DEFAULT_MODEL,
    as_json: JsonOption = False,
) -> None:
    """Add the rows of a Parquet export that the tenant lacks.

    Example: recallplan tables load market-log --store copy.db
    """
    from retrieval.runs.merging import merge_rows
    from retrieval.runs.parquet.loading import stage_folder
    from retrieval.runs.records import SEARCHABLE

    with ExitStack() as files, warnings_as_notes():
        staged = stage_folder(files, folder)  # first, so that a bad folder creates no store
        model = embedder if any(table in SEARCHABLE for table, _ in staged.counts) else "none"
        with open_or_create(store, tenant, viewer, model, "UTC") as memory:
            counts = run_steps(tracking_commits(merge_rows(operations_of(memory).store, staged)))
    show_result(as_json, {"added": counts}, wrapped(f"added {_counted(counts)}"))


def _counted(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{table} {rows}" for table, rows in counts.items())


def _tick_range(text: str | None) -> range | None:
    if text is None:
        return None
    if found := re.fullmatch(r"(\d{1,19})(-(\d{1,19})?)?", text.strip()):
        first = int(found[1])
        last = int(found[3] or LAST_TICK) if found[2] else first
        if first <= last:
            return range(first, last + 1)
    raise refusal("--ticks", "like 5, 100- or 100-199", text)


def _row_lines(rows: Sequence["ReadRow"], columns: Sequence[str]) -> Iterator[str]:
    """Values are JSON, so that no text can pass for a column. Empty ones are left out."""
    for run, members in groupby(rows, lambda row: row.place.run):
        yield f"== {printable(run)}"
        for row in members:
            cells = ((x, row.values[x]) for x in columns if row.values.get(x) not in (None, {}, []))
            yield wrapped(" ".join(f"{x}={json.dumps(v, ensure_ascii=False)}" for x, v in cells))
