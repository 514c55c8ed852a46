"""The commands that write, count and re-embed records."""

from collections import Counter
from datetime import UTC, datetime
from functools import partial
from typing import Annotated, Any

import typer

from executors.drivers.steps import Steps, run
from executors.printing import printable
from executors.stores.commits import tracking_commits
from planner.checks import json_from
from planner.errors import InputError
from planner.request import DEFAULT_TENANT
from planner.times import read_zone
from planner.visibility import Viewer
from retrieval.backend.tenant_store import TenantStore, expired_by
from retrieval.cli.fields import note_if_expired, read_fields, with_field_options
from retrieval.cli.ids import Ids
from retrieval.cli.options import (
    DEFAULT_STORE,
    EmbedderOption,
    JsonOption,
    StoreOption,
    TenantOption,
    WhereOption,
    ZoneOption,
    embedder_from,
)
from retrieval.cli.output import progress_on_stderr, show, show_json, show_result
from retrieval.cli.stores import open_existing, open_or_create
from retrieval.cli.viewers import refuse_viewer, with_viewer_options
from retrieval.embedding.identity import phase
from retrieval.embedding.models import DEFAULT_MODEL
from retrieval.memory import operations_of
from retrieval.writing.drafts import draft
from retrieval.writing.reanalysing import reanalyse


@with_viewer_options
@with_field_options(editing=False)
def add(
    text: str,
    tz: ZoneOption = "UTC",
    store: StoreOption = DEFAULT_STORE,
    tenant: TenantOption = DEFAULT_TENANT,
    viewer: Viewer | None = None,
    embedder: EmbedderOption = DEFAULT_MODEL,
    as_json: JsonOption = False,
    **fields: Any,
) -> None:
    """Store one record and print its id.

    Example: recallplan add "We picked Postgres" --actor Bo --thread standup
    """
    fields = read_fields(fields, tz)
    # Checked before the store is opened, so that a bad record does not create one.
    draft({"text": text, **fields}, datetime.now(UTC), read_zone(tz))
    opened = open_existing if "replaces" in fields else open_or_create
    with opened(store, tenant, viewer, embedder, tz) as memory:
        if "replaces" in fields:
            fields["replaces"] = list(
                map(Ids(operations_of(memory).store).full, fields["replaces"])
            )
        added = memory.add(text, **fields)
    show_result(as_json, {"id": added}, printable(added))
    note_if_expired(fields.get("expires"))


@with_viewer_options
def delete(
    id: Annotated[str | None, typer.Argument()] = None,
    where: WhereOption = None,
    everything: Annotated[
        bool, typer.Option("--all", help="All the tenant's records, state and table rows.")
    ] = False,
    tz: ZoneOption = "UTC",
    store: StoreOption = DEFAULT_STORE,
    tenant: TenantOption = DEFAULT_TENANT,
    viewer: Viewer | None = None,
    embedder: EmbedderOption = "none",
    as_json: JsonOption = False,
) -> None:
    """Delete a record by id, those that match a filter, or the whole tenant.

    Example: recallplan delete --where '{"thread": "standup"}'
    """
    matching = json_from("--where", where)
    if everything and (id, where) != (None, None):
        raise InputError("--all takes no id or --where")
    if everything:
        refuse_viewer(viewer, "delete the whole tenant")
    if not (everything or id is not None or matching):
        raise InputError("delete needs an id, a filter in --where, or --all")
    with open_existing(store, tenant, viewer, embedder, tz) as memory:
        id = id and Ids(operations_of(memory).store).full(id)
        rows = run(_row_counts(operations_of(memory).store)).get(tenant) if everything else 0
        count = memory.drop_tenant() if everything else memory.delete(id, where=matching)
    also = f" records and {rows} rows of tables" if rows else ""
    show_result(as_json, {"deleted": count}, f"deleted {count}{also}")


@with_viewer_options
def purge(
    store: StoreOption = DEFAULT_STORE,
    tenant: TenantOption = DEFAULT_TENANT,
    viewer: Viewer | None = None,
    embedder: EmbedderOption = "none",
    as_json: JsonOption = False,
) -> None:
    """Erase the tenant's expired records, which no command shows any more.

    Example: recallplan purge --tenant ana
    """
    with open_existing(store, tenant, viewer, embedder) as memory:
        count = memory.purge()
    show_result(as_json, {"purged": count}, f"purged {count}")


@with_viewer_options
def stats(
    store: StoreOption = DEFAULT_STORE,
    tenant: TenantOption = DEFAULT_TENANT,
    viewer: Viewer | None = None,
    embedder: EmbedderOption = "none",
    as_json: JsonOption = False,
) -> None:
    """Show the store's model, and how many records and table rows each tenant has.

    A viewer is told only how many of this tenant's they see.

    Example: recallplan stats --store mongodb://localhost/memory
    """
    with open_existing(store, tenant, viewer, embedder) as memory:
        opened = operations_of(memory).store
        stored, expired = run(_counts(opened))
        tenants = dict(stored - expired)
        rows = run(_row_counts(opened))
        model = run(opened.backend.store.model()) or {}
    name, dimensions, own = model.get("name"), model.get("dimensions"), tenants.get(tenant, 0)
    if as_json:
        counts = {"tenant": tenant, "records": own, "tenants": tenants}
        counts |= {"expired": expired} if expired else {}
        counts |= {"rows": rows} if rows else {}
        show_json(counts | {"model": name, "dimensions": dimensions, "reembedding": phase(model)})
        return
    described = f"{name or 'ready vectors'} ({dimensions} dimensions)" if model else "none"
    show(f"model: {printable(described)}")
    if phase(model):
        show("reembed has not finished: if it was interrupted, run it again")
    show(f"records: {own} for {printable(tenant)}, {sum(tenants.values())} in all")
    for other, count in sorted(tenants.items()):
        show(f"  {printable(other)}: {count}")
    if rows:
        own_rows = f"{rows.get(tenant, 0)} for {printable(tenant)}"
        show(f"table rows: {own_rows}, {sum(rows.values())} in all")
        for other, count in sorted(rows.items()):
            show(f"  {printable(other)}: {count}")
    if expired:
        show(f"expired, until a purge: {expired[tenant]}, {expired.total()} in all")


def _counts(store: TenantStore) -> Steps[tuple[Counter[str], Counter[str]]]:
    """By tenant: the stored records, and those of them that have expired."""
    if store.viewer:
        whole, now = store.with_expired(), store.backend.now()
        stored = {store.tenant: (yield from whole.count())}
        expired = {store.tenant: (yield from whole.count(expired_by(now)))}
    else:
        expired = yield from store.backend.store.tenants(store.backend.now())
        stored = yield from store.backend.store.tenants()
    return Counter(stored), +Counter(expired)


def _row_counts(store: TenantStore) -> Steps[dict[str, int]]:
    """By tenant: the rows of the tables."""
    if store.viewer is None:
        return (yield from store.backend.store.rows_by_tenant())
    counts = yield from store.table_counts()
    return {store.tenant: sum(each.rows for each in counts)} if counts else {}


@with_viewer_options
def reembed(
    embedder: Annotated[
        str, typer.Option(metavar="NAME", help="The model to move to: a hub name or a folder.")
    ],
    store: StoreOption = DEFAULT_STORE,
    viewer: Viewer | None = None,
    as_json: JsonOption = False,
) -> None:
    """Move every tenant of the store to another model. If it is interrupted, run it again.

    With the store's own model, it embeds the records that have no vector.

    Example: recallplan reembed --embedder ./models/minilm
    """
    refuse_viewer(viewer, "reembed the store")
    with open_existing(store, DEFAULT_TENANT, None) as memory, progress_on_stderr() as progress:
        count = memory.reembed(embedder_from(embedder), progress=partial(progress, "embedding"))
    text = f"embedded {count} with {printable(embedder)}"
    show_result(as_json, {"embedded": count, "model": embedder}, text)


@with_viewer_options
def upgrade(
    store: StoreOption = DEFAULT_STORE, viewer: Viewer | None = None, as_json: JsonOption = False
) -> None:
    """Index an earlier release's records anew, so that they load quickly. Nothing is embedded.

    Example: recallplan upgrade --store agent.db
    """
    refuse_viewer(viewer, "upgrade the store")
    with open_existing(store, DEFAULT_TENANT, None) as memory, progress_on_stderr() as progress:
        steps = reanalyse(operations_of(memory).backend, partial(progress, "indexing"))
        count = run(tracking_commits(steps))
    show_result(as_json, {"upgraded": count}, f"upgraded {count}")
