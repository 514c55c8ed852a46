"""The command that serves a memory to an MCP client."""

import asyncio
import logging
import signal
from typing import Annotated

import typer

from planner.request import DEFAULT_TENANT
from planner.visibility import Viewer
from retrieval.cli.options import (
    DEFAULT_STORE,
    EmbedderOption,
    StoreOption,
    TenantOption,
    ZoneOption,
    embedder_from,
)
from retrieval.cli.stores import check_exists
from retrieval.cli.viewers import seen_by, with_viewer_options
from retrieval.embedding.models import DEFAULT_MODEL
from retrieval.memory import AsyncMemory


@with_viewer_options
def mcp(
    store: StoreOption = DEFAULT_STORE,
    tenant: TenantOption = DEFAULT_TENANT,
    viewer: Viewer | None = None,
    embedder: EmbedderOption = DEFAULT_MODEL,
    tz: ZoneOption = "UTC",
    create: Annotated[
        bool, typer.Option("--create", help="Create the store if there is none.")
    ] = False,
    read_only: Annotated[
        bool, typer.Option("--read-only", help="Offer no tool that writes or deletes.")
    ] = False,
) -> None:
    """Serve one tenant's memory to an MCP client, over standard input and output.

    Example: recallplan mcp --store ~/agent.db --tenant ana --create
    """
    if not create:
        check_exists(store)

    from retrieval.integrations.mcp import serve

    async def run() -> None:
        model = embedder_from(embedder)
        async with AsyncMemory(store, tenant=tenant, embedder=model, tz=tz) as memory:
            await serve(seen_by(viewer, memory), read_only=read_only)

    logging.basicConfig(format="%(name)s: %(message)s")  # to standard error, which MCP clients log
    # Exit at once on Ctrl-C, which stores survive: the SDK's read of standard input would block it.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    asyncio.run(run())
