"""Search, context and the profile."""

from dataclasses import fields
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, create_model

from executors.records import Record
from executors.response import Response
from planner.request import MAX_QUERIES, MAX_QUESTION_LENGTH
from retrieval.context import Context
from retrieval.service.gate import Authorised, keyed_router, needs
from retrieval.service.policy import Action
from retrieval.service.routes.shapes import (
    MAX_BATCH,
    IsoTime,
    Items,
    JsonAnswer,
    JsonFilter,
    Name,
    RequestBody,
    Vector,
)

router = keyed_router("search")

_QuestionText = Annotated[str, Field(min_length=1, max_length=MAX_QUESTION_LENGTH)]
_RESPONSE_FIELDS: dict[str, Any] = {x.name: x.type for x in fields(Response) if x.name[0] != "_"}
SearchAnswer = create_model("SearchAnswer", __doc__=Response.__doc__, **_RESPONSE_FIELDS)


class SearchBody(RequestBody):
    """A question, and the options of the library's `search`. Null means the default."""

    query: _QuestionText
    k: int | None = Field(None, ge=1, le=MAX_BATCH)
    mode: Literal["direct", "auto", "agentic"] | None = None
    max_rounds: int | None = Field(None, ge=1)
    now: IsoTime | None = None
    tz: str | None = Field(None, examples=["Europe/Paris"])
    since: IsoTime | None = None
    until: IsoTime | None = None
    as_of: IsoTime | None = None
    where: JsonFilter | None = None
    prefer: JsonFilter | None = None
    kinds: Items[Name] | None = Field(None, max_length=MAX_BATCH)
    exact_evidence: bool | None = None
    min_score: float | None = Field(None, ge=0, le=1)
    relax: bool | None = None
    diversity: float | None = Field(None, ge=0, le=1)
    rerank: Literal[False] | None = Field(None, description="The service has no reranker.")
    timeout: float | None = Field(None, gt=0, description="Seconds.")
    asker: Name | None = Field(None, description="Who 'I' is. By default, the key's user.")
    queries: Items[_QuestionText] | None = Field(None, max_length=MAX_QUERIES)
    vector: Vector | None = None


class ContextBody(SearchBody):
    budget: int = Field(1000, ge=1, description="Tokens.")
    profile: bool = Field(False, description="Lead with the asker's own facts and preferences.")


class RecordList(BaseModel):
    records: list[Record]


@router.post("/search", response_model=SearchAnswer, openapi_extra=needs(Action.SEARCH))
async def search(caller: Authorised, body: SearchBody) -> JsonAnswer:
    """The evidence for a question, with an account of how it was found."""
    response = await caller.memory.search(body.query, **body.given(without={"query"}))
    return JsonAnswer(response.to_dict())


@router.post("/context", response_model=Context, openapi_extra=needs(Action.SEARCH))
async def context(caller: Authorised, body: ContextBody) -> JsonAnswer:
    """The evidence as text for a prompt, with the principles and the pinned records."""
    found = await caller.memory.context(body.query, **body.given(without={"query"}))
    return JsonAnswer(found.to_dict())


@router.get("/profile", response_model=RecordList, openapi_extra=needs(Action.RECORDS_READ))
async def profile(caller: Authorised, asker: Name | None = None) -> JsonAnswer:
    """The asker's current facts and preferences, the newest first."""
    records = await caller.memory.profile(asker=asker)
    return JsonAnswer({"records": [each.to_dict() for each in records]})
