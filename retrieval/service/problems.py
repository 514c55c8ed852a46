"""Every error as `application/problem+json` (RFC 9457)."""

import json
import re
from collections.abc import Mapping, Sequence
from functools import partial
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.routing import BaseRoute, Route

from executors.errors import IN_DOUBT, DeadlineError, DimensionError, ModelError
from executors.printing import clipped
from executors.trace import logger
from planner.errors import InputError, RecallplanError
from retrieval.extras import MissingExtraError
from retrieval.operations import NotFoundError

MEDIA_TYPE = "application/problem+json"
RETRY_SOON = {"Retry-After": "1"}

_LONGEST_DETAIL = 2000
_MOST_FAULTS = 5
_UNION_MEMBER = re.compile(r"constrained-str|list\[\w+\]|<\w+>")  # in pydantic's path to a fault
_STATUSES: Mapping[type[Exception], HTTPStatus] = {  # the first that fits
    NotFoundError: HTTPStatus.NOT_FOUND,
    InputError: HTTPStatus.UNPROCESSABLE_ENTITY,
    DimensionError: HTTPStatus.UNPROCESSABLE_ENTITY,
    MissingExtraError: HTTPStatus.NOT_IMPLEMENTED,
    DeadlineError: HTTPStatus.REQUEST_TIMEOUT,  # no fault of ours: the caller chose the timeout
}


class Problem(BaseModel):
    type: str = Field(description="Always about:blank: the status tells the kind of error.")
    title: str
    status: int
    detail: str = Field(description="The cause, for a person. Its wording may change.")


def answer_errors_as_problems(app: FastAPI, routes: Sequence[BaseRoute]) -> None:
    app.exception_handler(HTTPStatus.METHOD_NOT_ALLOWED)(partial(_wrong_method, routes))
    app.exception_handler(HTTPException)(_http_error)
    app.exception_handler(RequestValidationError)(_invalid_request)
    app.exception_handler(RecallplanError)(_library_error)
    app.exception_handler(Exception)(_unexpected_error)


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    title, detail = HTTPStatus(status).phrase, clipped(detail, _LONGEST_DETAIL)
    # Escaped to ASCII, since a detail may quote half a character.
    body = json.dumps({"type": "about:blank", "title": title, "status": status, "detail": detail})
    return Response(body, status, headers, MEDIA_TYPE)


async def _http_error(request: Request, error: HTTPException) -> Response:
    return problem(error.status_code, error.detail, error.headers)


async def _wrong_method(
    routes: Sequence[BaseRoute], request: Request, error: Exception
) -> Response:
    """Starlette would name the methods of only the first route with this path."""
    path = request.scope["path"]
    matching = [x for x in routes if isinstance(x, Route) and x.path_regex.match(path)]
    same = (x for x in matching if x.path == matching[0].path)
    allowed = ", ".join(sorted({method for x in same for method in x.methods or ()})) or "GET"
    return problem(HTTPStatus.METHOD_NOT_ALLOWED, f"use {allowed}", {"Allow": allowed})


async def _invalid_request(request: Request, error: RequestValidationError) -> Response:
    faults: Sequence[dict[str, Any]] = error.errors()
    if faults[0]["type"] == "json_invalid":
        cause, place = faults[0]["ctx"]["error"], faults[0]["loc"][1]
        return problem(
            HTTPStatus.BAD_REQUEST, f"the body is not JSON: {cause} at character {place}"
        )
    causes = (f"{_path(each['loc'])}: {each['msg']}" for each in faults[:_MOST_FAULTS])
    return problem(HTTPStatus.UNPROCESSABLE_ENTITY, "; ".join(causes))


def _path(steps: Sequence[int | str]) -> str:
    """As in `body[2].text`."""
    named = (x for x in steps if not _UNION_MEMBER.fullmatch(str(x)))
    return "".join(f"[{x}]" if isinstance(x, int) else f".{x}" for x in named).lstrip(".")


async def _library_error(request: Request, error: RecallplanError) -> Response:
    if status := _status_of(error):
        return problem(status, str(error))
    logger.error("%s", error)
    return problem(HTTPStatus.SERVICE_UNAVAILABLE, public_cause(error), RETRY_SOON)


def public_cause(error: RecallplanError) -> str:
    """A failure's own message names the operator's hosts and files."""
    if _status_of(error):
        return str(error)
    part = "the embedding model" if isinstance(error, ModelError) else "the store"
    doubt = IN_DOUBT * str(error).endswith(IN_DOUBT)
    return f"{part} is unavailable, and the service's log has the cause{doubt}"


def _status_of(error: RecallplanError) -> HTTPStatus | None:
    return next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), None)


async def _unexpected_error(request: Request, error: Exception) -> Response:
    return problem(HTTPStatus.INTERNAL_SERVER_ERROR, "the service's log has the cause")
