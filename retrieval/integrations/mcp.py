"""Serves a memory's tools to an MCP client, over standard input and output."""

# ruff: noqa: E402
from retrieval.extras import require

require("mcp.server.mcpserver", "mcp")  # the SDK has it from version 2 on

import asyncio
import io
import os
from collections.abc import Iterator
from contextlib import contextmanager

import anyio
from mcp.server.stdio import stdio_server

from executors.drivers.steps import arun
from executors.trace import logger
from planner.checks import refusal
from planner.errors import RecallplanError
from retrieval.files.readers.json_escapes import without_halves
from retrieval.integrations.mcp_server import ToolArguments, tool_server
from retrieval.integrations.tools import ToolResult, Tools
from retrieval.integrations.tools.definitions import Tool, offered
from retrieval.memory import AsyncMemory, operations_of

__all__ = ["serve"]


async def serve(memory: AsyncMemory, *, read_only: bool = False) -> None:
    """Answer one client until it closes standard input. It reaches `memory`'s tenant only.

    With `read_only`, the tools that write are neither offered nor run.
    """
    if not isinstance(memory, AsyncMemory):
        raise refusal("memory", "an AsyncMemory", memory)
    tools = Tools(memory, read_only=read_only)

    async def list_offered(context: object) -> list[Tool]:
        return offered(read_only)

    async def call(context: object, tool: Tool, arguments: ToolArguments) -> ToolResult:
        return await tools.call(tool.name, arguments)

    server = tool_server(list_offered, call, read_only=read_only)
    with _requests() as requests:
        async with stdio_server(anyio.wrap_file(requests)) as (reader, writer):
            loading = asyncio.create_task(_load_model(memory))
            try:
                await server.run(reader, writer, server.create_initialization_options())
            finally:
                loading.cancel()


class _MendedLines(io.TextIOWrapper):
    """Gives U+FFFD for half an emoji, for which the SDK would refuse the whole request."""

    def readline(self, size: int = -1, /) -> str:  # type: ignore[override]
        return "".join(without_halves([super().readline(size)]))


@contextmanager
def _requests() -> Iterator[_MendedLines]:
    """Standard input. Meanwhile others, such as an embedder's child process, find it empty."""
    private = os.dup(0)  # never closed, since a thread may still be waiting to read it
    with open(os.devnull, "rb") as empty:  # noqa: PTH123
        os.dup2(empty.fileno(), 0)
    try:
        yield _MendedLines(os.fdopen(private, "rb", closefd=False), "utf-8", "replace")
    finally:
        os.dup2(private, 0)


async def _load_model(memory: AsyncMemory) -> None:
    """Load the embedder in the background, so that a download does not delay the handshake."""
    try:
        await arun(operations_of(memory).backend.vectoriser.warm_up())
    except RecallplanError as error:  # each tool call tries again, and reports to the client
        logger.warning("%s", error)
