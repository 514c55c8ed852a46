"""The tools over Streamable HTTP. No session is kept, so any replica can answer any call."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from fastapi import HTTPException, Request, Response
from mcp.server import ServerRequestContext
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.types import Message

from executors.observing import observer
from retrieval.files.readers.json_escapes import without_halves
from retrieval.integrations.mcp_server import ToolArguments, tool_server
from retrieval.integrations.tools import ToolResult, Tools
from retrieval.integrations.tools.definitions import TOOLS, Tool
from retrieval.integrations.tools.results import as_json
from retrieval.operations.parts import Awaited
from retrieval.service.gate import Caller, keyed_router, needs, replaying
from retrieval.service.guarding import GuardedOperations
from retrieval.service.limits import read_body
from retrieval.service.policy import Action

router = keyed_router("mcp", "")

TOOL_ACTIONS = {
    "search": Action.SEARCH,
    "context": Action.SEARCH,
    "check": Action.SEARCH,
    "read": Action.RECORDS_READ,
    "list": Action.RECORDS_READ,
    "history": Action.RECORDS_READ,
    "remember": Action.RECORDS_WRITE,
    "correct": Action.RECORDS_WRITE,
    "forget": Action.RECORDS_DELETE,
}

_MAX_BODY_BYTES = 512 * 1024  # ample for any tool's arguments, which are read on the event loop
_JSON_RPC = {"content": {"application/json": {"schema": {"type": "object"}}}}
_ANSWERS: dict[int | str, dict[str, Any]] = {
    200: {"description": "A JSON-RPC response.", **_JSON_RPC},
    202: {"description": "A notification was accepted."},
    "4XX": {"description": "A JSON-RPC error, or a problem if the request did not get that far."},
}


@asynccontextmanager
async def mcp_sessions() -> AsyncIterator[StreamableHTTPSessionManager]:
    """The gate has checked the key, the host, the origin and the size before this is reached."""
    server = tool_server(_offered, _call)
    sessions = StreamableHTTPSessionManager(server, json_response=True, stateless=True)
    try:
        async with sessions.run():
            yield sessions
    except ExceptionGroup as group:  # in which the SDK wraps an error of the caller's block
        raise group.exceptions[0] from None


@router.post(
    "/mcp",
    responses=_ANSWERS,
    openapi_extra=needs(Action.CONNECT) | {"responses": {}, "requestBody": _JSON_RPC},
)
async def call_mcp(request: Request) -> Response:
    """The Model Context Protocol. The policy also decides each call of a tool."""
    text = (await read_body(request, _MAX_BODY_BYTES)).decode(errors="replace")
    body = "".join(without_halves([text])).encode()  # the SDK refuses all for half an emoji
    sent: list[Message] = []

    async def collect(message: Message) -> None:
        sent.append(message)

    sessions: StreamableHTTPSessionManager = request.app.state.mcp_sessions
    await sessions.handle_request(request.scope, replaying(body, request.receive), collect)
    if not sent:  # the client has gone
        return Response(status_code=400)
    start, *parts = sent
    response = Response(b"".join(each.get("body", b"") for each in parts), start["status"])
    response.raw_headers = list(start["headers"])
    return response


class _GuardedTools(Tools[Awaited]):
    def __init__(self, caller: Caller) -> None:
        super().__init__(caller.memory)
        self._operations = GuardedOperations.of(caller.operations)


def _caller_of(context: ServerRequestContext) -> Caller:
    assert context.request
    caller: Caller = context.request.state.caller
    return caller


async def _offered(context: ServerRequestContext) -> list[Tool]:
    caller = _caller_of(context)
    allowed = {action for action in set(TOOL_ACTIONS.values()) if await caller.may(action)}
    return [tool for tool in TOOLS if TOOL_ACTIONS[tool.name] in allowed]


async def _call(context: ServerRequestContext, tool: Tool, arguments: ToolArguments) -> ToolResult:
    caller = _caller_of(context)
    try:
        await caller.require(TOOL_ACTIONS[tool.name])
    except HTTPException as refusal:  # as a result, since a 403 would end the client's session
        return ToolResult(text=as_json({"error": refusal.detail}), is_error=True)
    observer.set(caller.service.metrics.observer(caller.key.tenant))  # in the SDK's own task
    return await _GuardedTools(caller).call(tool.name, arguments)
