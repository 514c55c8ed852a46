"""Experiences, their clusters, and the lessons that those support."""

from datetime import datetime
from http import HTTPStatus
from typing import Any, Literal

from pydantic import BaseModel

from retrieval.kinds.values import Validation, Value
from retrieval.kinds.values.stored import read_cluster_id
from retrieval.service.gate import Authorised, keyed_router, needs
from retrieval.service.policy import Action
from retrieval.service.retries import RetryToken, once
from retrieval.service.routes.paging import DEFAULT_LIMIT, Cursor, Limit, Paged, page_of
from retrieval.service.routes.shapes import Identified, IsoTime, Name, RequestBody

router = keyed_router("values")

_READ, _WRITE = needs(Action.VALUES_READ), needs(Action.VALUES_WRITE)
_Axis = Literal["full", "strategy", "surprise", "root_cause"]


class ExperienceBody(RequestBody):
    """What happened, on at least one of the first four fields."""

    full: str | None = None
    strategy: str | None = None
    surprise: str | None = None
    root_cause: str | None = None
    domain: Name | None = None
    confidence_tier: Name | None = None
    time: IsoTime | None = None
    metadata: dict[str, Any] | None = None


class LessonBody(RequestBody):
    text: str
    cluster_id: Name


class ListedCluster(BaseModel):
    cluster_id: str
    axis: _Axis
    size: int
    avg_weight: float


class ClusterList(BaseModel):
    clusters: list[ListedCluster]


class ClusterMember(BaseModel):
    id: str
    text: str
    time: datetime
    payload: dict[str, Any]
    weight: float


class MemberPage(Paged):
    members: list[ClusterMember]


class ValuePage(Paged):
    values: list[Value]


@router.post("/experiences", status_code=HTTPStatus.CREATED, openapi_extra=_WRITE)
async def add_experience(caller: Authorised, body: ExperienceBody, token: RetryToken) -> Identified:
    id = await once(caller, token, lambda: caller.memory.values.add_experience(**body.given()))
    return Identified(id=id)


@router.get("/clusters", openapi_extra=_READ)
async def list_clusters(
    caller: Authorised, axis: _Axis = "full", domain: Name | None = None
) -> ClusterList:
    """The largest first."""
    clusters = await caller.memory.values.get_clusters(axis, domain=domain)
    return ClusterList.model_validate({"clusters": clusters}, from_attributes=True)


@router.get("/clusters/{cluster_id}", openapi_extra=_READ)
async def list_cluster_members(
    caller: Authorised, cluster_id: Name, limit: Limit = DEFAULT_LIMIT, cursor: Cursor = None
) -> MemberPage:
    """In the order in which they were added."""
    members = await caller.memory.values.get_cluster_members(cluster_id)
    page, after = await page_of(members, lambda each: (0, each.id), limit, cursor)
    return MemberPage.model_validate({"members": page, "next_cursor": after}, from_attributes=True)


@router.post("/values/validate", openapi_extra=_READ)
async def validate_value(caller: Authorised, body: LessonBody) -> Validation:
    """Whether a lesson lies near enough to a cluster. Nothing is stored."""
    return await caller.memory.values.validate_value_candidate(body.text, body.cluster_id)


@router.post("/values", status_code=HTTPStatus.CREATED, openapi_extra=_WRITE)
async def store_value(caller: Authorised, body: LessonBody, token: RetryToken) -> Identified:
    """Keep a lesson, if it is valid."""

    async def store() -> str:
        axis, _ = read_cluster_id(body.cluster_id)
        return (await caller.memory.values.store_value(body.text, body.cluster_id, axis)).id

    return Identified(id=await once(caller, token, store))


@router.get("/values", openapi_extra=_READ)
async def list_values(
    caller: Authorised,
    axis: _Axis | None = None,
    limit: Limit = DEFAULT_LIMIT,
    cursor: Cursor = None,
) -> ValuePage:
    """The newest first."""
    values = await caller.memory.values.list_values(axis)
    page, after = await page_of(values, lambda x: (-x.time.timestamp(), x.id), limit, cursor)
    return ValuePage(values=page, next_cursor=after)
