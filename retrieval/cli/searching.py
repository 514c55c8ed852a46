"""The commands that search, or show how they would."""

import html
import re
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from executors.printing import wrapped
from executors.response import summarise
from planner.build import plan as build_plan
from planner.checks import json_from
from planner.request import DEFAULT_TENANT, Mode, Request, SearchOptions
from planner.times import read_zone
from planner.visibility import Viewer
from retrieval.cli import layout
from retrieval.cli.ids import Ids
from retrieval.cli.options import (
    DEFAULT_STORE,
    EmbedderOption,
    JsonOption,
    ModeOption,
    SinceOption,
    StoreOption,
    TenantOption,
    UntilOption,
    WhereOption,
    ZoneOption,
    embedder_from,
)
from retrieval.cli.output import show, show_json, show_lines, show_note
from retrieval.cli.stores import open_existing, store_exists
from retrieval.cli.viewers import with_viewer_options
from retrieval.embedding.models import DEFAULT_MODEL
from retrieval.files.lines import read_json_lines
from retrieval.memory import Memory, operations_of
from retrieval.periods import whole_day

KOption = Annotated[int, typer.Option("--k", "-k", help="How many hits.")]
NowOption = Annotated[str | None, typer.Option(help="The time that 'yesterday' counts from.")]
AsOfOption = Annotated[str | None, typer.Option(help="Answer as the memory stood then.")]
AskerOption = Annotated[
    str | None, typer.Option(help="The actor who is 'I' in the question. Default: the viewer.")
]
QueriesOption = Annotated[
    list[str] | None, typer.Option(help="Another wording of the question, or a part. Repeatable.")
]
RelaxOption = Annotated[
    bool | None, typer.Option("--relax/--no-relax", help="Loosen constraints that leave nothing.")
]

_CITED_ID = re.compile(r'(?<=^<record id=")[^"]+', re.MULTILINE)

# For the demo: a small, made-up team log that ships in the package.
_LOG = Path(__file__).with_name("team_log.jsonl")
_NOW = "2026-03-10T09:00Z"  # a Tuesday, the morning after the log ends
_TOUR = (
    ("A dated question", "What did we decide yesterday?", 2),
    ("A comparison", "Compare Postgres and DynamoDB", 3),
    ("A hop", "Where does the owner of billing live?", 2),
    ("A relaxation", "What did we say about the outage on Thursday?", 2),
    ("I don't know", "Who is our insurance broker?", 1),
)


@with_viewer_options
def search(
    question: str,
    k: KOption = 10,
    mode: ModeOption = Mode.AUTO,
    now: NowOption = None,
    tz: ZoneOption = "UTC",
    since: SinceOption = None,
    until: UntilOption = None,
    as_of: AsOfOption = None,
    where: WhereOption = None,
    relax: RelaxOption = None,
    asker: AskerOption = None,
    queries: QueriesOption = None,
    min_score: Annotated[float | None, typer.Option(help="From 0 to 1.")] = None,
    explain: Annotated[bool, typer.Option("--explain", help="Show passes and reasons.")] = False,
    store: StoreOption = DEFAULT_STORE,
    tenant: TenantOption = DEFAULT_TENANT,
    viewer: Viewer | None = None,
    embedder: EmbedderOption = DEFAULT_MODEL,
    as_json: JsonOption = False,
) -> None:
    """Find the evidence for a question.

    Example: recallplan search "what did we decide yesterday?" --explain
    """
    options = _shared_options(now, tz, since, until, as_of, where, asker, queries)
    options.update({"k": k, "mode": mode, "relax": relax, "min_score": min_score})
    with open_existing(store, tenant, viewer, embedder, tz) as memory:
        response = memory.search(question, **options)
        if as_json:
            show_json(response.to_dict())
            return
        ids = Ids(operations_of(memory).store)
        hits = tuple(replace(hit, id=ids.shown(hit.id)) for hit in response.hits)
    response = replace(response, hits=hits)
    show(response.explain() if explain else summarise(response))


@with_viewer_options
def context(
    question: str,
    budget: Annotated[int, typer.Option(help="In tokens.")] = 1000,
    profile: Annotated[
        bool, typer.Option("--profile", help="Lead with the asker's facts and preferences.")
    ] = False,
    now: NowOption = None,
    tz: ZoneOption = "UTC",
    since: SinceOption = None,
    until: UntilOption = None,
    as_of: AsOfOption = None,
    where: WhereOption = None,
    asker: AskerOption = None,
    queries: QueriesOption = None,
    store: StoreOption = DEFAULT_STORE,
    tenant: TenantOption = DEFAULT_TENANT,
    viewer: Viewer | None = None,
    embedder: EmbedderOption = DEFAULT_MODEL,
    as_json: JsonOption = False,
) -> None:
    """Show what a model would be given for a question. --json has the exact text.

    Example: recallplan context "which database did we pick?" --budget 500
    """
    options = _shared_options(now, tz, since, until, as_of, where, asker, queries)
    with open_existing(store, tenant, viewer, embedder, tz) as memory:
        found = memory.context(question, budget=budget, profile=profile, **options)
        if as_json:
            show_json(found.to_dict())
            return
        short = Ids(operations_of(memory).store).short
        text = _CITED_ID.sub(lambda id: html.escape(short(html.unescape(id[0]))), found.text)
    show_lines(layout.body(text, indent=""))
    show_note(f"coverage is {found.coverage}")


@with_viewer_options
def plan(
    question: str,
    k: KOption = 10,
    mode: ModeOption = Mode.AUTO,
    now: NowOption = None,
    tz: ZoneOption = "UTC",
    since: SinceOption = None,
    until: UntilOption = None,
    as_of: AsOfOption = None,
    where: WhereOption = None,
    relax: RelaxOption = None,
    asker: AskerOption = None,
    queries: QueriesOption = None,
    store: StoreOption = DEFAULT_STORE,
    tenant: TenantOption = DEFAULT_TENANT,
    viewer: Viewer | None = None,
    embedder: EmbedderOption = DEFAULT_MODEL,
    as_json: JsonOption = False,
) -> None:
    """Show the plan for a question without running it. No store is needed.

    Example: recallplan plan "compare Postgres and DynamoDB"
    """
    options = _shared_options(now, tz, since, until, as_of, where, asker, queries)
    options.update({"k": k, "mode": mode, "relax": relax, "tz": tz})
    if store == DEFAULT_STORE and not store_exists(store):
        options["now"] = now or datetime.now(UTC)
        options["asker"] = viewer.name if viewer and asker is None else asker
        planned = build_plan(Request(question, tenant=tenant, **options))
    else:
        with open_existing(store, tenant, viewer, embedder, tz) as memory:
            planned = memory.plan(question, **options)
    if as_json:
        show_json(planned.to_dict())
    else:
        for line in str(planned).split("\n"):
            show(wrapped(line, "  " * line.startswith(" ")))


def _shared_options(
    now: str | None,
    tz: str,
    since: str | None,
    until: str | None,
    as_of: str | None,
    where: str | None,
    asker: str | None,
    queries: list[str] | None,
) -> SearchOptions:
    return SearchOptions(
        now=now,
        since=since,
        until=whole_day(since, until, read_zone(tz)),
        as_of=as_of,
        where=json_from("--where", where),
        asker=asker,
        queries=queries or None,
    )


def demo(embedder: EmbedderOption = DEFAULT_MODEL, as_json: JsonOption = False) -> None:
    """Ask five questions of a small team log, and show how each is answered.

    Example: recallplan demo --embedder none
    """
    with Memory(":memory:", embedder=embedder_from(embedder)) as memory:
        count = len(memory.add_many(record for _, record in read_json_lines(_LOG)))
        answers = [(title, asked, memory.search(asked, k=k, now=_NOW)) for title, asked, k in _TOUR]
    if as_json:
        show_json([{"question": asked, **response.to_dict()} for _, asked, response in answers])
        return
    show(f"A made-up team log of {count} records, searched on Tuesday 10 March 2026.")
    for title, asked, response in answers:
        show(f"\n== {title}: {asked}\n{response.explain()}")
