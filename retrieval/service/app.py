"""Puts the routes together, and wraps every answer in headers and metrics."""

import asyncio
from http import HTTPMethod, HTTPStatus
from importlib.metadata import version
from time import perf_counter

from fastapi import APIRouter, FastAPI
from fastapi.staticfiles import StaticFiles
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from executors.errors import IN_DOUBT
from executors.observing import observer
from retrieval.service import openapi
from retrieval.service.metrics import NO_TENANT, Metrics
from retrieval.service.problems import RETRY_SOON, answer_errors_as_problems, problem
from retrieval.service.resources import Service
from retrieval.service.routes import (
    graph,
    mcp,
    monitoring,
    oak,
    options,
    principles,
    records,
    search,
    session,
    tables,
    values,
)

_KEYED = (search, records, session, principles, values, graph, tables, options, mcp)
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
_HEADERS = [
    (b"content-security-policy", _POLICY.encode()),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),
    (b"cache-control", b"no-store"),
]


def main_app(service: Service, sessions: StreamableHTTPSessionManager) -> FastAPI:
    routers = [each.router for each in _KEYED]
    routers += [oak.router] * service.settings.enable_oak
    routers += [monitoring.health, session.page]
    routers += [monitoring.metrics] * (service.settings.metrics_port is None)
    app = _app(service, routers, openapi_url="/openapi.json")
    app.state.mcp_sessions = sessions
    app.mount("/inspector", StaticFiles(directory=session.INSPECTOR))
    return app


def metrics_app(service: Service) -> FastAPI:
    """What the port for metrics serves."""
    return _app(service, [monitoring.metrics], openapi_url=None)


class _App(FastAPI):
    def openapi(self) -> dict[str, object]:
        if not self.openapi_schema:
            openapi.complete(super().openapi())
        return super().openapi()


def _app(service: Service, routers: list[APIRouter], openapi_url: str | None) -> FastAPI:
    app = _App(
        title="recallplan",
        version=version("recallplan"),
        summary="An agent's long-term memory. The key decides the tenant and the viewer.",
        openapi_url=openapi_url,
        docs_url=None,  # FastAPI's pages load their scripts from another host
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.service = service
    for router in routers:
        app.include_router(router)
    answer_errors_as_problems(app, [route for router in routers for route in router.routes])
    app.add_middleware(_Envelope, metrics=service.metrics)
    return app


class _Envelope:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, status = perf_counter(), 0

        async def with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, message["headers"] = message["status"], [*message["headers"], *_HEADERS]
            await send(message)

        observer.set(self._metrics.observer(NO_TENANT))
        try:
            await self._app(scope, receive, with_headers)
        except asyncio.CancelledError:  # by uvicorn, once a shutdown's patience has run out
            if not status:
                detail = f"the service stopped before it had an answer{IN_DOUBT}"
                answer = problem(HTTPStatus.SERVICE_UNAVAILABLE, detail, RETRY_SOON)
                await answer(scope, receive, with_headers)
        finally:
            status = status or HTTPStatus.INTERNAL_SERVER_ERROR.value
            # No label is the client's own text, or there would be no end to the series.
            caller = scope.get("state", {}).get("caller")
            route = getattr(scope.get("route"), "path_format", "other")
            method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
            tenant = caller.key.tenant if caller else NO_TENANT
            self._metrics.answered(tenant, method, route, status, perf_counter() - started)
