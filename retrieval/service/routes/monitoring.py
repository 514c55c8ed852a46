"""The routes for operators, which take no key: health checks and metrics."""

import asyncio
import hmac
from http import HTTPStatus
from typing import Literal

from fastapi import APIRouter, HTTPException, Request
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from pydantic import BaseModel

from retrieval.service.gate import bearer_token, unauthorised
from retrieval.service.hosts import check_host_and_origin
from retrieval.service.keys import digest
from retrieval.service.openapi import problems
from retrieval.service.resources import Service
from retrieval.service.running import perform

health = APIRouter(tags=["monitoring"])
metrics = APIRouter(tags=["monitoring"])

_READY_TIMEOUT = 2.0  # seconds


class Health(BaseModel):
    status: Literal["ok"] = "ok"


@health.get("/healthz")
async def alive() -> Health:
    """The process answers, whatever the state of the store."""
    return Health()


@health.get("/readyz", openapi_extra=problems(503))
async def ready(request: Request) -> Health:
    """The store answers too."""
    service: Service = request.app.state.service
    try:
        async with asyncio.timeout(_READY_TIMEOUT):
            await perform(service.keys.ping())
    except TimeoutError:
        raise HTTPException(HTTPStatus.SERVICE_UNAVAILABLE, "the store does not answer") from None
    return Health()


@metrics.get(
    "/metrics",
    response_class=PlainTextResponse,
    openapi_extra={"security": [{"metrics_token": []}], **problems(401)},
)
async def scrape(request: Request) -> PlainTextResponse:
    """In Prometheus's text format. It names every tenant, so no key opens it."""
    service: Service = request.app.state.service
    if token := service.settings.metrics_token:
        if not hmac.compare_digest(digest(bearer_token(request) or ""), digest(token)):
            raise unauthorised("send the service's metrics_token as 'Authorization: Bearer TOKEN'")
    elif service.settings.metrics_port is None:
        raise unauthorised("metrics are off until the service has a metrics_token or metrics_port")
    elif not service.settings.allowed_hosts:  # a scraper uses an address that is not listed there
        check_host_and_origin(request.headers, service.settings)
    return PlainTextResponse(await service.metrics.scrape(), media_type=CONTENT_TYPE_PLAIN_0_0_4)
