"""Adding, listing, correcting, pinning and deleting records."""

from dataclasses import dataclass
from datetime import datetime
from http import HTTPStatus
from typing import Annotated, Any, Literal

from fastapi import Body, Query
from pydantic import BaseModel, Discriminator, Field, Tag

from executors.records import Record
from planner.checks import json_from
from planner.errors import InputError
from planner.fields import (
    MAX_AUDIENCE,
    MAX_KEYWORDS,
    MAX_LABEL_LENGTH,
    MAX_REPLACED,
    MAX_TEXT_LENGTH,
)
from retrieval import browsing
from retrieval.history import versions
from retrieval.operations import NotFoundError
from retrieval.periods import EXPIRY_HELP, expiry_from
from retrieval.service.gate import Authorised, Caller, keyed_router, needs
from retrieval.service.guarding import DELETING_NEEDS, GuardedOperations
from retrieval.service.policy import Action
from retrieval.service.retries import RetryToken, once
from retrieval.service.routes.paging import DEFAULT_LIMIT, Cursor, Limit, Paged
from retrieval.service.routes.search import RecordList
from retrieval.service.routes.shapes import (
    MAX_BATCH,
    FilterQuery,
    IsoTime,
    Items,
    JsonAnswer,
    Name,
    RequestBody,
    Vector,
)
from retrieval.service.running import perform

router = keyed_router("records")

_READ, _WRITE = needs(Action.RECORDS_READ), needs(Action.RECORDS_WRITE)
_MOST_TURNS = 100
_RecordText = Annotated[str, Field(min_length=1, max_length=MAX_TEXT_LENGTH)]
_LongLabel = Annotated[str, Field(min_length=1, max_length=MAX_LABEL_LENGTH)]


class RecordChanges(RequestBody):
    """The fields to change. Null clears one."""

    text: _RecordText = ""
    time: IsoTime | None = None
    actor: Name | None = None
    thread: Name | None = None
    title: _LongLabel | None = None
    kind: Name | None = None
    key: Name | None = None
    key_scope: Name | None = None
    source: _LongLabel | None = None
    keywords: Items[Name] | None = Field(None, max_length=MAX_KEYWORDS)
    replaces: Items[Name] | None = Field(None, max_length=MAX_REPLACED)
    expires: str | None = Field(None, description=EXPIRY_HELP, examples=["30d"])
    visibility: Literal["public", "group", "room", "private"] | None = None
    audience: Items[Name] | None = Field(None, max_length=MAX_AUDIENCE)
    metadata: dict[str, Any] | None = None
    vector: Vector | None = None

    def arguments(self, caller: Caller) -> dict[str, Any]:
        given, backend = self.given(), caller.operations.backend
        if self.expires is not None:
            given["expires"] = expiry_from(self.expires, backend.now(), backend.tz)
        return given


class NewRecord(RecordChanges):
    """A record to store. One with the same id is replaced, so a retry adds nothing twice."""

    text: _RecordText
    id: Name | None = None


_OneOrMany = Annotated[
    Annotated[NewRecord, Tag("<one>")]
    | Annotated[Items[NewRecord], Field(max_length=MAX_BATCH), Tag("<many>")],
    Discriminator(lambda body: "<many>" if isinstance(body, list) else "<one>"),
]


class Added(BaseModel):
    ids: list[str]
    id: str | None = Field(description="The id, if the body was one record and not a list.")


@dataclass(frozen=True, kw_only=True)
class RecordInList(Record):
    superseded: bool


@dataclass(frozen=True, kw_only=True)
class RecordInThread(RecordInList):
    corrected: bool
    before: list[Record]
    after: list[Record]


@dataclass(frozen=True, kw_only=True)
class VersionOfRecord(Record):
    corrected: datetime | None
    current: bool


class RecordPage(Paged):
    records: list[RecordInList]


class RecordHistory(BaseModel):
    versions: list[VersionOfRecord]


@router.post("/records", status_code=HTTPStatus.CREATED, openapi_extra=_WRITE)
async def add_records(
    caller: Authorised, body: Annotated[_OneOrMany, Body()], token: RetryToken
) -> Added:
    """Store a record, or a list of them. If one is not acceptable, none is stored."""
    is_batch, guarded = isinstance(body, list), GuardedOperations.of(caller.operations)
    records = [each.arguments(caller) for each in (body if isinstance(body, list) else [body])]

    for index, record in enumerate(records if token else ()):
        record["id"] = record.get("id") or f"{token}{index:04}"
    ids = [record.get("id", "") for record in records]

    async def add() -> None:  # returns nothing, since a receipt must not keep a deleted id
        if is_batch:
            ids[:] = await perform(guarded.add_many(records))
        else:
            ids[0] = await perform(guarded.add(**records[0]))

    await once(caller, token, add, has_ids=True)
    return Added(ids=ids, id=None if is_batch else ids[0])


@router.get("/records", response_model=RecordPage, openapi_extra=_READ)
async def list_records(
    caller: Authorised,
    since: IsoTime | None = None,
    until: IsoTime | None = None,
    where: FilterQuery = None,
    oldest_first: bool = False,
    limit: Limit = DEFAULT_LIMIT,
    cursor: Cursor = None,
) -> JsonAnswer:
    """A page of records in order of time, by default the newest first."""
    listing = browsing.list_records(
        caller.operations.store,
        since=since,
        until=until,
        where=json_from("where", where),
        oldest_first=oldest_first,
        limit=limit,
        cursor=cursor,
    )
    return JsonAnswer((await perform(listing)).to_dict())


@router.get("/records/{id:text}", response_model=RecordInThread, openapi_extra=_READ)
async def get_record(
    caller: Authorised,
    id: Name,
    around: Annotated[int, Query(ge=0, le=_MOST_TURNS)] = 0,
) -> JsonAnswer:
    """A record, with up to `around` records of its thread to each side."""
    found = await perform(browsing.surroundings(caller.operations.store, id, around))
    return JsonAnswer(found.to_dict())


@router.patch("/records/{id:text}", response_model=Record, openapi_extra=_WRITE)
async def correct_record(
    caller: Authorised, id: Name, body: RecordChanges, history: bool = True
) -> JsonAnswer:
    """Change some fields. Unless `history` is false, what the record said stays in its history."""
    guarded = GuardedOperations.of(caller.operations)
    change = guarded.correct if history else guarded.update
    return JsonAnswer((await perform(change(id, **body.arguments(caller)))).to_dict())


@router.delete(
    "/records/{id:text}",
    status_code=HTTPStatus.NO_CONTENT,
    openapi_extra=needs(Action.RECORDS_DELETE),
)
async def delete_record(caller: Authorised, id: Name) -> None:
    """Erase a record and its history. An option or a principle also needs its own action."""
    for reserved, action in DELETING_NEEDS.items():
        if id.startswith(reserved.prefix):
            await caller.require(action)
    if not await caller.memory.delete(id):
        raise NotFoundError(f"there is no record with id {id!r}")


@router.get("/history", response_model=RecordHistory, openapi_extra=_READ)
async def history(
    caller: Authorised, id: Name | None = None, key: Name | None = None
) -> JsonAnswer:
    """Oldest first: a record's versions and the records linked to it, or those with a key."""
    if (id is None) == (key is None):
        raise InputError("history needs either a key or an id, and not both")
    store = caller.operations.store
    steps = versions(store, id) if id else browsing.versions_with_key(store, key or "")
    return JsonAnswer({"versions": [each.to_dict() for each in await perform(steps)]})


@router.get("/pins", response_model=RecordList, openapi_extra=_READ)
async def list_pins(caller: Authorised) -> JsonAnswer:
    """The records that are in every context of this key's user."""
    records = await caller.memory.working_set.records(pinned=True)
    return JsonAnswer({"records": [each.to_dict() for each in records]})


@router.put("/pins/{id:text}", status_code=HTTPStatus.NO_CONTENT, openapi_extra=_WRITE)
async def pin_record(caller: Authorised, id: Name) -> None:
    await caller.memory.working_set.pin(id)


@router.delete("/pins/{id:text}", status_code=HTTPStatus.NO_CONTENT, openapi_extra=_WRITE)
async def unpin_record(caller: Authorised, id: Name) -> None:
    await caller.memory.working_set.unpin(id)
