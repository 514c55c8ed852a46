"""The tools as an MCP server, for any transport."""

from collections.abc import Awaitable, Callable
from importlib.metadata import version
from typing import Any

from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext

from planner.errors import InputError
from retrieval.integrations.tools import ToolResult
from retrieval.integrations.tools.definitions import Tool, tool_named

ToolArguments = dict[str, Any] | None

_INSTRUCTIONS = (
    "Long-term memory. Call context before a task that may depend on the past, search to look "
    "something up, and check to test a draft. Cite records by their ids."
)
_WRITING_INSTRUCTIONS = " Call remember for what is worth keeping."


def tool_server(
    list_offered: Callable[[ServerRequestContext], Awaitable[list[Tool]]],
    call: Callable[[ServerRequestContext, Tool, ToolArguments], Awaitable[ToolResult]],
    *,
    read_only: bool = False,
) -> Server:
    """Both functions get the request's context, from which a transport can tell who is asking."""

    async def list_tools(context: ServerRequestContext, request: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_listed(tool) for tool in await list_offered(context)])

    async def call_tool(
        context: ServerRequestContext, request: types.CallToolRequestParams
    ) -> types.CallToolResult:
        try:
            tool = tool_named(request.name, read_only)
        except InputError as error:  # the protocol's own error, unlike a bad argument
            raise MCPError(types.INVALID_PARAMS, str(error)) from None
        result = await call(context, tool, request.arguments)
        content = types.TextContent(type="text", text=result.text)
        return types.CallToolResult(content=[content], is_error=result.is_error)

    return Server(
        "recallplan",
        version=version("recallplan"),
        instructions=_INSTRUCTIONS + _WRITING_INSTRUCTIONS * (not read_only),
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def _listed(tool: Tool) -> types.Tool:
    annotations = types.ToolAnnotations(
        read_only_hint=tool.read_only, destructive_hint=tool.destructive, open_world_hint=False
    )
    return types.Tool(**tool.described("input_schema"), annotations=annotations)
