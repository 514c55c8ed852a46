"""What a request passes before its route runs: host, key, rate, policy, and the size of its body.

These checks are in the routes' class and not in a dependency, since FastAPI reads and parses a body
before it calls any dependency.
"""

from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from http import HTTPStatus
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.routing import APIRoute
from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive

from executors.observing import observer
from planner.checks import brief
from retrieval.memory import AsyncMemory, operations_of
from retrieval.operations import Operations
from retrieval.service.hosts import check_host_and_origin
from retrieval.service.keys import ApiKey
from retrieval.service.limits import read_body
from retrieval.service.openapi import ACTION, KEYED
from retrieval.service.policy import Action
from retrieval.service.policy.decisions import Enquiry, decide, evaluate
from retrieval.service.resources import KnownKey, Service


@dataclass(frozen=True)
class Caller:
    """Whoever sent a request. `memory` is their tenant as they may see it."""

    service: Service
    key: ApiKey
    memory: AsyncMemory
    method: str
    route: str

    @property
    def operations(self) -> Operations:
        return operations_of(self.memory)

    async def require(self, action: Action) -> None:
        """Raise a 403 unless the policy allows the action."""
        decision = await decide(self.service.policy, self._enquiry(action))
        self.service.metrics.decided(self.key.tenant, decision)
        if decision.error:
            raise HTTPException(HTTPStatus.FORBIDDEN, "the policy could not be evaluated")
        if not decision.allow:
            detail = (
                f"the policy does not allow {action} to this key, whose role is {self.key.role}"
            )
            raise HTTPException(HTTPStatus.FORBIDDEN, detail)

    async def may(self, action: Action) -> bool:
        """For choosing what to offer. It grants nothing, and is not logged."""
        return (await evaluate(self.service.policy, self._enquiry(action))).allow

    def _enquiry(self, action: Action) -> Enquiry:
        return Enquiry(self.key, action, self.method, self.route)


async def _caller(request: Request) -> Caller:
    caller: Caller = request.state.caller
    return caller


Authorised = Annotated[Caller, Depends(_caller)]


def keyed_router(tag: str, prefix: str = "/v1") -> APIRouter:
    """Each of its routes has to say what it `needs`."""
    return APIRouter(prefix=prefix, tags=[tag], route_class=_KeyedRoute)


def needs(action: Action) -> dict[str, Any]:
    """A route's `openapi_extra`, which tells both the gate and the schema of its action."""
    return {**KEYED, ACTION: action}


def bearer_token(request: Request) -> str | None:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None


def unauthorised(detail: str) -> HTTPException:
    return HTTPException(HTTPStatus.UNAUTHORIZED, detail, {"WWW-Authenticate": "Bearer"})


def replaying(body: bytes, receive: Receive) -> Receive:
    """A `receive` that gives a body which has been read already."""
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay


class _KeyedRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle, action = super().get_route_handler(), Action((self.openapi_extra or {})[ACTION])
        parameters = {each.alias for each in self.dependant.query_params}

        async def gated(request: Request) -> Response:
            service: Service = request.app.state.service
            check_host_and_origin(request.headers, service.settings)
            key, memory = await _authenticate(request, service)
            request.state.caller = caller = Caller(
                service, key, memory, request.method, self.path_format
            )
            observer.set(service.metrics.observer(key.tenant))  # each request has its own context
            with service.limiter.admitting(key.id):
                await caller.require(action)
                _refuse_unknown(request, parameters)
                body = await _json_body(request, service.settings.max_body_bytes)
                return await handle(Request(request.scope, replaying(body, request.receive)))

        return gated


async def _authenticate(request: Request, service: Service) -> KnownKey:
    if not (secret := bearer_token(request)):
        raise unauthorised("send a key as 'Authorization: Bearer KEY'")
    if known := await service.recognise(secret):
        return known
    raise unauthorised("the key is unknown or revoked")


def _refuse_unknown(request: Request, parameters: set[str]) -> None:
    """A misspelt filter would otherwise be ignored, and give more than was asked for."""
    if unknown := sorted(request.query_params.keys() - parameters):
        known = f"use {', '.join(sorted(parameters))}" if parameters else "this route has none"
        detail = f"unknown query parameter {brief(unknown[0])}: {known}"
        raise HTTPException(HTTPStatus.UNPROCESSABLE_ENTITY, detail)


async def _json_body(request: Request, limit: int) -> bytes:
    try:
        body = await read_body(request, limit)
    except ClientDisconnect:
        raise HTTPException(HTTPStatus.BAD_REQUEST, "the body was cut short") from None
    if body and "json" not in request.headers.get("content-type", "").lower():
        detail = "send the body with 'Content-Type: application/json'"
        raise HTTPException(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, detail)
    return body
