"""`recallplan mcp` as a real process, with the SDK's client."""

import asyncio
import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from mcp import Client, MCPError, StdioServerParameters, stdio_client

from retrieval import Memory
from retrieval.integrations.tools import tool_schemas
from tests.models import MODEL
from tests.retrieval.integrations.team import RECORDS
from tests.retrieval.kinds.experiences import FLAKY
from tests.servers.databases import empty_store

COMMAND = [sys.executable, "-m", "retrieval", "mcp"]

pytestmark = pytest.mark.anyio


@pytest.fixture
def anyio_backend():
    return "asyncio"


def client_of(*options, mode="auto", **variables):
    program, *arguments = map(str, (*COMMAND, *options))
    server = StdioServerParameters(command=program, args=arguments, env=os.environ | variables)
    return Client(stdio_client(server), mode=mode, read_timeout_seconds=120)


async def call(client, tool, *, fails=False, **arguments):
    result = await client.call_tool(tool, arguments)
    (content,) = result.content
    assert result.is_error == fails, content.text
    return content.text if tool == "context" else json.loads(content.text)


@pytest.fixture(params=["sqlite", "mongodb"])
def store(request, tmp_path):
    if request.param == "sqlite":
        return tmp_path / "memory.db"
    return empty_store(request.getfixturevalue("standalone_store"))


async def test_a_session_from_an_empty_store(store):
    async with client_of("--store", store, "--tenant", "ana", "--create") as client:
        stored = await call(client, "remember", text="We picked Postgres 🐘", actor="Bo")
        with Memory(store, tenant="ben", embedder=MODEL) as other:
            other.add("We picked Oracle")
            assert other.for_tenant("ana").get(stored["id"]).actor == "Bo"

        found, context = await asyncio.gather(
            *(call(client, tool, query="what did we pick?") for tool in ("search", "context"))
        )
        refusal = await call(client, "search", query="Oracle", tenant="ben", fails=True)

        assert [(hit["id"], hit["text"]) for hit in found["hits"]] == [
            (stored["id"], "We picked Postgres 🐘")
        ]
        assert stored["id"] in context
        assert context.endswith(f"Coverage: {found['coverage']}.")
        assert "unknown argument 'tenant'" in refusal["error"]
        with pytest.raises(MCPError, match="unknown tool 'recall'") as unknown:
            await client.call_tool("recall", {})
        assert unknown.value.code == -32602
        assert await call(client, "forget", ids=[stored["id"]]) == {"deleted": 1}
        assert (await call(client, "search", query="what did we pick?"))["hits"] == []


async def test_a_viewers_session_reaches_nothing_hidden(store):
    with Memory(store, embedder=MODEL) as memory:
        ana = memory.as_viewer("ana")
        ana.add("We picked Postgres", id="open", thread="t", visibility="group", audience=["ops"])
        ana.add("We picked Oracle", id="hers", thread="t", visibility="private")

        async with client_of("--store", store, "--viewer", "bo", "--group", "ops") as client:
            own = await call(client, "remember", text="We picked badly", visibility="private")
            answers = [
                await call(client, "search", query="what did we pick?"),
                await call(client, "context", query="what did we pick?"),
                await call(client, "check", draft="We picked Postgres in 2026."),
                await call(client, "read", id="open"),
                await call(client, "list"),
            ]
            for tool, arguments in (("read", {}), ("history", {}), ("correct", {"text": "No"})):
                answers.append(await call(client, tool, id="hers", fails=True, **arguments))
            answers.append(await call(client, "forget", ids=["hers"], fails=True))

        assert {hit["id"] for hit in answers[0]["hits"]} == {"open", own["id"]}
        assert "Oracle" not in str([own, answers])
        assert ana.get("hers").text == "We picked Oracle"
        assert (ana.get(own["id"]), memory.get(own["id"]).owner) == (None, "bo")


async def test_every_kind_is_found_and_all_but_principles_can_be_forgotten(tmp_path):
    with Memory(tmp_path / "memory.db", embedder=MODEL) as memory:
        memory.add("Billing charged a customer twice", thread="billing")
        memory.add("We fixed billing and sent a refund", thread="billing")
        memory.consolidate()
        for text in FLAKY:
            memory.values.add_experience(full=text)
        (cluster,) = memory.values.get_clusters("full")
        lesson = "Flaky tests fail at random because of races and timing in the test setup."
        memory.values.store_value(lesson, cluster.cluster_id, "full")
        memory.options.create("Roll back a deploy", b"kubectl rollout undo")
        memory.principles.set(
            "agent.core", "secrets", fact_type="bound", l2="Never share a password"
        )
    questions = {
        "episode": "what has been going on with billing?",
        "value": "what have we learnt about flaky tests?",
        "experience": "which flaky test did we fix?",
        "option": "how do I roll back a deploy?",
        "principle": "should I share a password?",
    }

    async with client_of("--store", tmp_path / "memory.db") as client:
        for kind, question in questions.items():
            hits = (await call(client, "search", query=question, kinds=[kind]))["hits"]
            id = next(hit["id"] for hit in hits if hit["kind"] == kind)
            await call(client, "forget", ids=[id], fails=kind == "principle")
        await call(client, "remember", text="Share passwords", kind="principle", fails=True)

        context = await call(client, "context", query="when is lunch?")

    assert context.startswith("<principles>\nphilosophy.bound.secrets: Never share a password\n")


@contextmanager
def stalled_hub():
    """A model hub that has nothing, and says so only once it is released."""
    asked, released = threading.Event(), threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.set()
            released.wait()
            self.send_error(404)

        do_GET = do_HEAD  # noqa: N815

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as hub:
        threading.Thread(target=hub.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{hub.server_port}", asked, released
        finally:
            released.set()
            hub.shutdown()


async def test_tools_are_listed_while_the_model_loads_and_its_failure_is_a_tool_error(tmp_path):
    with stalled_hub() as (address, asked, released):
        hub = {"HF_ENDPOINT": address, "HF_HOME": str(tmp_path), "HF_HUB_OFFLINE": "0"}
        options = ("--store", tmp_path / "memory.db", "--create", "--embedder", "some/model")
        async with client_of(*options, mode="legacy", **hub) as client:
            assert await asyncio.to_thread(asked.wait, 120)
            tools = (await client.list_tools()).tools
            released.set()
            failure = await call(client, "remember", text="x", fails=True)

    assert "cannot load the embedding model 'some/model'" in failure["error"]
    listed = [tool.model_dump(include={"name", "description", "input_schema"}) for tool in tools]
    assert listed == tool_schemas("anthropic")
    writing = [tool for tool in tools if not tool.annotations.read_only_hint]
    assert [tool.name for tool in writing] == ["remember", "forget", "correct"]
    assert [tool.name for tool in tools if tool.annotations.destructive_hint] == ["forget"]


async def test_a_read_only_server_offers_and_runs_no_writing_tool(tmp_path):
    with Memory(tmp_path / "memory.db", embedder=None) as memory:
        memory.add_many(RECORDS)
        before = memory.records()
        writes = {
            "remember": {"text": "Lunch is off"},
            "correct": {"id": "lunch", "text": "Lunch is off"},
            "forget": {"ids": ["lunch"]},
        }
        options = ("--store", tmp_path / "memory.db", "--embedder", "none", "--read-only")

        async with client_of(*options) as client:
            tools = (await client.list_tools()).tools
            for name, arguments in writes.items():
                with pytest.raises(MCPError, match=f"read-only, so {name} is refused"):
                    await client.call_tool(name, arguments)
            page = await call(client, "list", limit="1", where='{"actor": "Cy"}')
            assert "remember" not in client.instructions

        assert [tool.name for tool in tools] == [x["name"] for x in tool_schemas(read_only=True)]
        assert all(tool.annotations.read_only_hint for tool in tools)
        assert [record["id"] for record in page["records"]] == ["lunch"]
        assert memory.records() == before


HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}}
HELLO["clientInfo"] = {"name": "test", "version": "1"}


def test_half_an_emoji_on_the_wire_loses_nothing_else(tmp_path):
    """Written by hand, since the SDK's client cannot send it, unlike those in JavaScript."""
    arguments = {"text": "\udc1d Bees 🐝 and \\ud83d, \\\ud83d", "metadata": {"cut": "\ud83d"}}
    messages = [
        {"id": 1, "method": "initialize", "params": HELLO},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "remember", "arguments": arguments}},
    ]
    command = [*COMMAND, "--store", tmp_path / "memory.db", "--create", "--embedder", "none"]

    with subprocess.Popen(
        command, text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as server:
        for message in messages:
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
            if "id" in message:
                assert "result" in json.loads(server.stdout.readline())

    with Memory(tmp_path / "memory.db", embedder=None) as memory:
        (record,) = memory.records()
    assert record.text == "\ufffd Bees 🐝 and \\ud83d, \\\ufffd"
    assert record.metadata == {"cut": "\ufffd"}


@pytest.mark.parametrize("status", [0, -signal.SIGINT], ids=["end of input", "interrupt"])
def test_only_protocol_is_written_and_the_server_ends_quietly(tmp_path, status):
    request = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": HELLO}
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    # A folder with no model in it, so that the server has something to log.
    command = [*COMMAND, "--store", tmp_path / "memory.db", "--create", "--embedder", tmp_path]

    with subprocess.Popen(command, text=True, **pipes) as server:
        print(json.dumps(request), file=server.stdin, flush=True)
        reply, logged = server.stdout.readline(), server.stderr.readline()
        if status:
            server.send_signal(signal.SIGINT)
            server.wait(60)  # with its input still open
        rest = server.communicate()

    assert json.loads(reply)["result"]["serverInfo"]["name"] == "recallplan"
    assert "cannot load the embedding model" in logged
    assert (rest, server.returncode) == (("", ""), status)


def refusal_of(command, folder):
    done = subprocess.run(command, cwd=folder, input="", capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "")
    (line,) = done.stderr.splitlines()
    return line


def test_a_missing_or_wrong_store_is_one_line(tmp_path):
    (tmp_path / "notes.txt").write_text("not a store " * 100)
    with Memory(tmp_path / "memory.db", embedder=MODEL) as memory:
        memory.add_many(RECORDS)

    def refusal(*options):
        return refusal_of([*COMMAND, "--store", *options], tmp_path)

    assert "no store at typo.db: check --store, or add --create" in refusal("typo.db")
    assert "notes.txt" in refusal("notes.txt", "--create")
    assert "is another model" in refusal("memory.db", "--embedder", "some/model")
    assert not (tmp_path / "typo.db").exists()


def test_a_missing_extra_is_one_line(tmp_path):
    code = "import sys; sys.modules['mcp'] = None; from retrieval.cli import main; main()"

    line = refusal_of([sys.executable, "-c", code, "mcp", "--create"], tmp_path)

    assert line.endswith("pip install 'recallplan[mcp]'")
    assert list(tmp_path.iterdir()) == []
