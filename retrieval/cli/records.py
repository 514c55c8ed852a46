"""The commands that write and count records."""

from pathlib import Path
from typing import Annotated

import typer

from executors.explain import printable
from executors.steps import run
from planner.errors import InputError
from planner.request import DEFAULT_TENANT
from retrieval.cli.options import (
    DEFAULT_STORE,
    EmbedderOption,
    JsonOption,
    StoreOption,
    TenantOption,
    WhereOption,
    ZoneOption,
    embedder_from,
    json_from,
    show,
    show_json,
)
from retrieval.cli.stores import open_existing
from retrieval.embedding import DEFAULT_MODEL
from retrieval.importing import import_file
from retrieval.memory import Memory, operations_of


def add(
    text: str,
    id: Annotated[str | None, typer.Option(help="Replaces the record with this id.")] = None,
    time: Annotated[str | None, typer.Option(help="When it happened. Default: now.")] = None,
    actor: Annotated[str | None, typer.Option(help="Who said or did it.")] = None,
    thread: Annotated[str | None, typer.Option(help="Its conversation.")] = None,
    title: Annotated[str | None, typer.Option(help="Its title.")] = None,
    kind: Annotated[str | None, typer.Option(help="event, fact, document, or your own.")] = None,
    key: Annotated[str | None, typer.Option(help="Supersedes older records with this key.")] = None,
    source: Annotated[str | None, typer.Option(help="Where it can be looked up.")] = None,
    metadata: Annotated[str | None, typer.Option(metavar="JSON", help="An object.")] = None,
    tz: ZoneOption = "UTC",
    store: StoreOption = DEFAULT_STORE,
    tenant: TenantOption = DEFAULT_TENANT,
    embedder: EmbedderOption = DEFAULT_MODEL,
    as_json: JsonOption = False,
) -> None:
    """Store one record and print its id.

    Example: recallplan add "We picked Postgres" --actor Bo --thread standup
    """
    with Memory(store, tenant=tenant, embedder=embedder_from(embedder), tz=tz) as memory:
        added = memory.add(
            text,
            id=id,
            time=time,
            actor=actor,
            thread=thread,
            title=title,
            kind=kind,
            key=key,
            source=source,
            metadata=json_from("--metadata", metadata),
        )
    show_json({"id": added}) if as_json else show(printable(added))


def import_records(
    file: Path,
    tz: ZoneOption = "UTC",
    store: StoreOption = DEFAULT_STORE,
    tenant: TenantOption = DEFAULT_TENANT,
    embedder: EmbedderOption = DEFAULT_MODEL,
    as_json: JsonOption = False,
) -> None:
    """Store the records of a JSON Lines file, all or none.

    Each line is an object like {"text": "...", "actor": "Bo", "time": "2026-03-09"}.
    """
    if not file.exists():  # before a store is made for it
        raise InputError(f"there is no file {file}")
    with Memory(store, tenant=tenant, embedder=embedder_from(embedder), tz=tz) as memory:
        count = import_file(memory, file)
    show_json({"imported": count}) if as_json else show(f"imported {count}")


def delete(
    id: Annotated[str | None, typer.Argument()] = None,
    where: WhereOption = None,
    tz: ZoneOption = "UTC",
    store: StoreOption = DEFAULT_STORE,
    tenant: TenantOption = DEFAULT_TENANT,
    embedder: EmbedderOption = "none",
    as_json: JsonOption = False,
) -> None:
    """Delete a record by id, or all that match a filter.

    Example: recallplan delete --where '{"thread": "standup"}'
    """
    with open_existing(store, tenant, embedder, tz) as memory:
        count = memory.delete(id, where=json_from("--where", where))
    show_json({"deleted": count}) if as_json else show(f"deleted {count}")


def stats(
    store: StoreOption = DEFAULT_STORE,
    tenant: TenantOption = DEFAULT_TENANT,
    embedder: EmbedderOption = "none",
    as_json: JsonOption = False,
) -> None:
    """Show the store's model, and how many records each tenant has."""
    with open_existing(store, tenant, embedder) as memory:
        opened = operations_of(memory).backend.store
        tenants, model = run(opened.tenants()), run(opened.model()) or {}
    name, dimensions, own = model.get("name"), model.get("dimensions"), tenants.get(tenant, 0)
    if as_json:
        counts = {"tenant": tenant, "records": own, "tenants": tenants}
        show_json(counts | {"model": name, "dimensions": dimensions})
        return
    described = f"{name or 'ready vectors'} ({dimensions} dimensions)" if model else "none"
    show(f"model: {printable(described)}")
    show(f"records: {own} for {printable(tenant)}, {sum(tenants.values())} in all")
    for other, count in sorted(tenants.items()):
        show(f"  {printable(other)}: {count}")
