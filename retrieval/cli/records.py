"""The commands that write and count records."""

from datetime import UTC, datetime
from typing import Annotated

import typer

from executors.drivers.steps import run
from executors.explain import printable
from planner.errors import InputError
from planner.request import DEFAULT_TENANT
from planner.times import read_zone
from retrieval.cli.options import (
    DEFAULT_STORE,
    EmbedderOption,
    JsonOption,
    StoreOption,
    TenantOption,
    WhereOption,
    ZoneOption,
    json_from,
    show,
    show_json,
)
from retrieval.cli.stores import open_existing, open_or_create
from retrieval.embedding.identity import phase
from retrieval.embedding.models import DEFAULT_MODEL
from retrieval.memory import operations_of
from retrieval.writing.drafts import Details, draft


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
    details = Details(time=time, actor=actor, thread=thread, title=title, kind=kind, key=key)
    details.update({"source": source, "metadata": json_from("--metadata", metadata)})
    # Checked here too, so that a mistake makes no store.
    draft({"text": text, "id": id, **details}, datetime.now(UTC), read_zone(tz))
    with open_or_create(store, tenant, embedder, tz) as memory:
        added = memory.add(text, id=id, **details)
    show_json({"id": added}) if as_json else show(printable(added))


def delete(
    id: Annotated[str | None, typer.Argument()] = None,
    where: WhereOption = None,
    everything: Annotated[
        bool, typer.Option("--all", help="All the tenant's records and state.")
    ] = False,
    tz: ZoneOption = "UTC",
    store: StoreOption = DEFAULT_STORE,
    tenant: TenantOption = DEFAULT_TENANT,
    embedder: EmbedderOption = "none",
    as_json: JsonOption = False,
) -> None:
    """Delete a record by id, those that match a filter, or the whole tenant.

    Example: recallplan delete --where '{"thread": "standup"}'
    """
    matching = json_from("--where", where)
    if everything and (id, where) != (None, None):
        raise InputError("--all takes no id or --where")
    if not (everything or id is not None or matching):
        raise InputError("delete needs an id, a filter in --where, or --all")
    with open_existing(store, tenant, embedder, tz) as memory:
        count = memory.drop_tenant() if everything else memory.delete(id, where=matching)
    show_json({"deleted": count}) if as_json else show(f"deleted {count}")


def stats(
    store: StoreOption = DEFAULT_STORE,
    tenant: TenantOption = DEFAULT_TENANT,
    embedder: EmbedderOption = "none",
    as_json: JsonOption = False,
) -> None:
    """Show the store's model, and how many records each tenant has.

    Example: recallplan stats --store mongodb://localhost/memory
    """
    with open_existing(store, tenant, embedder) as memory:
        opened = operations_of(memory).backend.store
        tenants, model = run(opened.tenants()), run(opened.model()) or {}
    name, dimensions, own = model.get("name"), model.get("dimensions"), tenants.get(tenant, 0)
    if as_json:
        counts = {"tenant": tenant, "records": own, "tenants": tenants}
        show_json(counts | {"model": name, "dimensions": dimensions, "reembedding": phase(model)})
        return
    described = f"{name or 'ready vectors'} ({dimensions} dimensions)" if model else "none"
    show(f"model: {printable(described)}")
    if phase(model):
        show("reembed has not finished: if it was interrupted, run it again")
    show(f"records: {own} for {printable(tenant)}, {sum(tenants.values())} in all")
    for other, count in sorted(tenants.items()):
        show(f"  {printable(other)}: {count}")
