"""`/mcp`, through the SDK's own client."""

import asyncio
import json

import httpx2
import pytest
from mcp import Client, MCPError
from mcp.client.streamable_http import streamable_http_client

from retrieval.integrations.tools.definitions import TOOLS
from retrieval.service.routes.mcp import TOOL_ACTIONS
from tests.retrieval.service.support import ok


def talk(server, key, conversation, **options):
    async def run():
        headers = {"Authorization": f"Bearer {key}"}
        async with httpx2.AsyncClient(headers=headers, trust_env=False, verify=False) as http:
            transport = streamable_http_client(f"{server.url}/mcp", http_client=http)
            async with Client(transport, **options) as client:
                return await conversation(client)

    return asyncio.run(run())


def called(server, key, name, **arguments):
    result = talk(server, key, lambda client: client.call_tool(name, arguments))
    return result.is_error, json.loads(result.content[0].text)


def test_every_tool_has_an_action():
    assert TOOL_ACTIONS.keys() == {tool.name for tool in TOOLS}


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_a_writer_remembers_searches_and_forgets(server, admin, tenant, mode):
    async def conversation(client):
        async def call(name, **arguments):
            return json.loads((await client.call_tool(name, arguments)).content[0].text)

        assert len((await client.list_tools()).tools) == len(TOOLS)
        id = (await call("remember", text="The wifi password is otter"))["id"]
        assert ok(admin.get(f"/v1/records/{id}"))["owner"] == "bo"
        assert (await call("search", query="wifi password"))["hits"][0]["id"] == id
        with pytest.raises(MCPError, match="nothing"):
            await client.call_tool("nothing", {})
        return await call("forget", ids=[id])

    assert talk(server, server.key("writer", tenant, "bo"), conversation, mode=mode) == {
        "deleted": 1
    }
    assert server.metric("recallplan_searches_total", tenant=tenant) == 1


def test_a_reader_is_neither_offered_nor_allowed_a_tool_that_writes(server, admin, tenant):
    key = server.key("reader", tenant)

    offered = talk(server, key, lambda client: client.list_tools()).tools
    is_error, result = called(server, key, "remember", text="x")

    assert {tool.name for tool in offered} == {tool.name for tool in TOOLS if tool.read_only}
    assert is_error
    assert "does not allow records.write" in result["error"]
    assert ok(admin.get("/v1/records"))["records"] == []


def test_a_tool_sees_only_what_its_key_may(server, admin, tenant):
    ok(admin.post("/v1/records", json={"text": "my diary", "visibility": "private"}))

    def hits(*key):
        return len(called(server, server.key("reader", *key), "search", query="diary")[1]["hits"])

    assert [hits(tenant, "ana"), hits(tenant, "bo"), hits("another", "ana")] == [1, 0, 0]


def test_no_tool_deletes_or_replaces_an_option(server, admin, tenant):
    ok(admin.post("/oak/option/create", json={"option_id": "a", "payload": "aGk="}))
    key = server.key("writer", tenant)

    assert called(server, key, "forget", ids=["~option:a"])[0]
    assert called(server, key, "forget", where={"kind": "option"}, count=1)[0]
    assert called(server, key, "remember", text="x", replaces=["~option:a"])[0]
    assert len(ok(admin.get("/v1/records"))["records"]) == 1


def test_half_an_emoji_does_not_lose_the_text(admin):
    call = {"name": "remember", "arguments": {"text": "cut \ud83d"}}
    message = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call})

    ok(admin.post("/mcp", content=message, headers={"Content-Type": "application/json"}))

    assert ok(admin.get("/v1/records"))["records"][0]["text"] == "cut \ufffd"
