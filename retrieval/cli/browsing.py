"""The commands that show records: `list`, `show` and `history`. None loads a model."""

from collections.abc import Iterator, Sequence
from datetime import tzinfo
from typing import Annotated

import typer

from executors.drivers.steps import run
from executors.records import Record
from planner.checks import json_from
from planner.request import DEFAULT_TENANT
from planner.visibility import Viewer
from retrieval.browsing import (
    DEFAULT_LIMIT,
    Surroundings,
    list_records,
    surroundings,
    versions_with_key,
)
from retrieval.cli import layout
from retrieval.cli.ids import Ids
from retrieval.cli.options import (
    DEFAULT_STORE,
    EmbedderOption,
    IdArgument,
    JsonOption,
    SinceOption,
    StoreOption,
    TenantOption,
    UntilOption,
    WhereOption,
    ZoneOption,
)
from retrieval.cli.output import show_json, show_lines, show_note
from retrieval.cli.stores import open_existing
from retrieval.cli.viewers import with_viewer_options
from retrieval.history import RecordVersion, versions
from retrieval.memory import operations_of
from retrieval.operations import NotFoundError

_LISTED_LINES = 2
_TURN_LINES = 4


@with_viewer_options
def list_page(
    since: SinceOption = None,
    until: UntilOption = None,
    where: WhereOption = None,
    oldest_first: Annotated[
        bool, typer.Option("--oldest-first", help="Default: the newest first.")
    ] = False,
    limit: Annotated[int, typer.Option("--limit", "-n", help="How many records.")] = DEFAULT_LIMIT,
    cursor: Annotated[str | None, typer.Option(help="Continue after an earlier page.")] = None,
    tz: ZoneOption = "UTC",
    store: StoreOption = DEFAULT_STORE,
    tenant: TenantOption = DEFAULT_TENANT,
    viewer: Viewer | None = None,
    embedder: EmbedderOption = "none",
    as_json: JsonOption = False,
) -> None:
    """List records by time, a page at a time.

    Example: recallplan list --since 2026-03-01 --where '{"actor": "Bo"}'
    """
    options = {"since": since, "until": until, "where": json_from("--where", where)}
    options |= {"oldest_first": oldest_first, "limit": limit, "cursor": cursor}
    with open_existing(store, tenant, viewer, embedder, tz) as memory:
        opened = operations_of(memory).store
        page = run(list_records(opened, **options))
        if as_json:
            show_json(page.to_dict())
            return
        ids, zone = Ids(opened), opened.backend.tz
        for record, superseded, _ in page.items:
            show_lines(_summary(record, ids, ["superseded"] * superseded, _LISTED_LINES, zone))
    if not page.items:
        show_lines(["no records"])
    if page.next_cursor:
        show_note(f"for more, add --cursor {page.next_cursor}")


@with_viewer_options
def show_record(
    id: IdArgument,
    around: Annotated[
        int, typer.Option(min=0, help="How many turns of its thread to show to each side.")
    ] = 2,
    tz: ZoneOption = "UTC",
    store: StoreOption = DEFAULT_STORE,
    tenant: TenantOption = DEFAULT_TENANT,
    viewer: Viewer | None = None,
    embedder: EmbedderOption = "none",
    as_json: JsonOption = False,
) -> None:
    """Show a whole record, and the turns around it.

    Example: recallplan show 18f48e8b1da9c3b0ee88d133 --around 5
    """
    with open_existing(store, tenant, viewer, embedder, tz) as memory:
        ids = Ids(opened := operations_of(memory).store)
        found = run(surroundings(opened, ids.full(id), around))
        if as_json:
            show_json(found.to_dict())
        else:
            show_lines(_described(found, ids, opened.backend.tz))


@with_viewer_options
def history(
    name: Annotated[str, typer.Argument(metavar="ID|KEY")],
    by_key: Annotated[
        bool, typer.Option("--key", help="It is a key, though a record may have it as its id.")
    ] = False,
    tz: ZoneOption = "UTC",
    store: StoreOption = DEFAULT_STORE,
    tenant: TenantOption = DEFAULT_TENANT,
    viewer: Viewer | None = None,
    embedder: EmbedderOption = "none",
    as_json: JsonOption = False,
) -> None:
    """Show the versions of a record or a key, oldest first.

    They are the earlier texts, and the records linked by a key or by replaces.

    Example: recallplan history home-city
    """
    with open_existing(store, tenant, viewer, embedder, tz) as memory:
        ids = Ids(opened := operations_of(memory).store)
        if not by_key and memory.get(id := ids.full(name)):
            found = run(versions(opened, id))
        elif by_key or memory.records(where={"key": name}, limit=1):
            found = run(versions_with_key(opened, name))
        else:
            raise NotFoundError(f"there is no record with the id or key {name!r}")
        if as_json:
            show_json({"versions": [each.to_dict() for each in found]})
        else:
            show_lines(_version_lines(found, ids, opened.backend.tz))


def _described(found: Surroundings, ids: Ids, tz: tzinfo) -> Iterator[str]:
    record, marks = found.record, ["superseded"] * found.superseded
    marks += ["corrected"] * found.corrected
    id, *replaces = (ids.shown(each, layout.ID_WIDTH) for each in (record.id, *record.replaces))
    yield from layout.details(record, id, replaces, marks, tz)
    yield ""
    yield from layout.body(record.text)
    for side, turns in (("before", found.before), ("after", found.after)):
        if turns:
            yield f"\n== {side} it in the thread"
        for turn in turns:
            yield from _summary(turn, ids, [], _TURN_LINES, tz)


def _summary(record: Record, ids: Ids, marks: list[str], lines: int, tz: tzinfo) -> Iterator[str]:
    yield from layout.heading(record, ids.shown(record.id), marks, tz)
    yield from layout.preview(record.text, lines)


def _version_lines(found: Sequence[RecordVersion], ids: Ids, tz: tzinfo) -> Iterator[str]:
    for (record, corrected, current), later in zip(found, [*found[1:], None], strict=True):
        mark = "current" if current else "superseded"
        if corrected:
            mark = f"corrected {layout.minute(corrected, tz)}"
        yield from layout.heading(record, ids.shown(record.id), [mark], tz)
        yield from layout.body(record.text)
        if corrected and later:
            yield from layout.changes(record, later.record)
