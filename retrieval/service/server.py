"""Listens, says where, and shuts down cleanly."""

import asyncio
import gc
import logging
import signal
import socket
import sys
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from typing import NamedTuple

import uvicorn
from fastapi import FastAPI
from prometheus_client import disable_created_metrics
from uvicorn.loops.auto import auto_loop_factory

from planner.errors import InputError
from retrieval.memory import AsyncMemory
from retrieval.service.allocator import share_one_heap
from retrieval.service.app import main_app, metrics_app
from retrieval.service.policy.decisions import decision_log
from retrieval.service.resources import Service, open_service
from retrieval.service.routes.mcp import mcp_sessions
from retrieval.service.running import perform
from retrieval.service.settings import ServiceSettings

_DRAIN_SECONDS = 20
_IDLE_SECONDS = 75  # longer than most proxies keep a connection, so that they close it first


class Listening(NamedTuple):
    service: Service
    app: FastAPI
    url: str
    metrics_url: str | None  # if metrics have a port of their own


def run_until_signalled(memory: AsyncMemory, settings: ServiceSettings) -> None:
    share_one_heap()
    decision_log.addHandler(logging.StreamHandler())
    decision_log.setLevel(logging.INFO)
    decision_log.propagate = False  # each line is JSON, with no prefix
    disable_created_metrics()  # type: ignore[no-untyped-call]
    with asyncio.Runner(loop_factory=auto_loop_factory()) as runner:  # uvloop's, where it runs
        runner.run(_serve_until_signalled(memory, settings))


async def _serve_until_signalled(memory: AsyncMemory, settings: ServiceSettings) -> None:
    async with serving(memory, settings) as listening:
        gc.freeze()  # or collections would keep scanning the frameworks' objects
        stop, loop = asyncio.Event(), asyncio.get_running_loop()

        def begin_stopping(number: int, frame: object) -> None:
            _on_stop_signals(signal.SIG_DFL)  # a second one ends the process at once
            loop.call_soon_threadsafe(stop.set)

        _on_stop_signals(begin_stopping)
        await _announce(listening)
        await stop.wait()


@asynccontextmanager
async def serving(memory: AsyncMemory, settings: ServiceSettings) -> AsyncIterator[Listening]:
    """Serves until the block ends, and then lets the requests under way finish."""
    async with AsyncExitStack() as stack:
        # The ports come first: one that is taken should stop the start before a store is created.
        main, metrics = stack.enter_context(_bound(settings.host, settings.port, "port")), None
        if settings.metrics_port is not None:
            metrics = _bound(settings.host, settings.metrics_port, "metrics_port")
            stack.enter_context(metrics)
        service = await stack.enter_async_context(open_service(memory, settings))
        sessions = await stack.enter_async_context(mcp_sessions())
        if metrics:
            await stack.enter_async_context(_answering(metrics_app(service), metrics))
        await stack.enter_async_context(_answering(app := main_app(service, sessions), main))
        yield Listening(service, app, _url(main), _url(metrics) if metrics else None)


def _on_stop_signals(handler: Callable[[int, object], None] | signal.Handlers) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handler)


async def _announce(listening: Listening) -> None:
    service, settings = listening.service, listening.service.settings
    lines = [f"Serving the inspector at {listening.url}/ and MCP at {listening.url}/mcp"]
    if listening.metrics_url:
        lines.append(f"Metrics are at {listening.metrics_url}/metrics")
    if settings.create and (key := await perform(service.keys.create_first(settings.tenant))):
        lines.append(f"Sign in with this admin key, which will not be shown again: {key}")
    elif all(key.revoked for key in await perform(service.keys.all())):
        print("note: no key works yet: see 'recallplan keys create --help'", file=sys.stderr)
    print("\n".join(lines), flush=True)


def _bound(host: str, port: int, setting: str) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise InputError(f"cannot listen on host {host!r}, {setting} {port}: {cause}") from None
    # asyncio sets this only on sockets that it made. Without it, each answer is held for 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


@asynccontextmanager
async def _answering(app: FastAPI, listener: socket.socket) -> AsyncIterator[None]:
    config = uvicorn.Config(
        app,
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,  # paths and queries hold users' ids and filters
        server_header=False,
        proxy_headers=False,
        timeout_keep_alive=_IDLE_SECONDS,
        timeout_graceful_shutdown=_DRAIN_SECONDS,
    )
    server = _Uvicorn(config)
    task = asyncio.create_task(server.serve([listener]))
    try:
        while not (server.started or task.done()):
            await asyncio.sleep(0.005)
        yield
    finally:
        server.should_exit = True
        await task
        if cut_off := server.server_state.tasks:  # cancelled, and still to answer and clean up
            await asyncio.wait(cut_off)


class _Uvicorn(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Uvicorn's own would raise the signal again, before the store is closed."""
        yield
