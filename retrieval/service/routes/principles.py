"""What the agent must keep in mind."""

from http import HTTPStatus
from typing import Literal

from pydantic import BaseModel, Field

from planner.request import MAX_QUESTION_LENGTH
from retrieval.kinds.principles import Band
from retrieval.operations import NotFoundError
from retrieval.service.gate import Authorised, keyed_router, needs
from retrieval.service.policy import Action
from retrieval.service.routes.shapes import Identified, Name, RequestBody

router = keyed_router("principles")

_READ, _WRITE = needs(Action.PRINCIPLES_READ), needs(Action.PRINCIPLES_WRITE)


class PrincipleBody(RequestBody):
    """`l1` is a name, `l2` a sentence and `l3` the reasoning. One of them will do."""

    fact_type: Name = Field(examples=["ethical_bound"])
    weight: float = Field(0.5, ge=0, le=1)
    l1: str | None = None
    l2: str | None = Field(None, examples=["Never share a customer's data."])
    l3: str | None = None
    profile_type: Name | None = None


class ListedPrinciple(BaseModel):
    profile: str
    profile_type: str
    key: str
    fact_type: str
    weight: float
    band: Band
    l1: str | None
    l2: str | None
    l3: str | None


class PrincipleList(BaseModel):
    principles: list[ListedPrinciple]


class IntrospectionBody(RequestBody):
    context_level: Literal["L1", "L2", "L3"] | None = None
    query: str | None = Field(None, min_length=1, max_length=MAX_QUESTION_LENGTH)
    threshold: float = Field(0, ge=0, le=10)


class IntrospectionAnswer(BaseModel):
    text: str
    tokens: int
    budget: int
    omitted: int
    over_budget: bool


@router.get("/principles", openapi_extra=_READ)
async def list_principles(caller: Authorised) -> PrincipleList:
    """The heaviest first."""
    rows = await caller.memory.principles.get_table_data()
    return PrincipleList.model_validate({"principles": rows})


@router.post("/introspect", openapi_extra=_READ)
async def introspect(caller: Authorised, body: IntrospectionBody) -> IntrospectionAnswer:
    """Text for a prompt: every bound, and then the principles that best fit the query."""
    found = await caller.memory.principles.introspect(**body.given())
    return IntrospectionAnswer.model_validate(found, from_attributes=True)


@router.put("/principles/{profile}/{key:text}", openapi_extra=_WRITE)
async def set_principle(
    caller: Authorised, profile: Name, key: Name, body: PrincipleBody
) -> Identified:
    """Store a principle, in place of any with this profile and key."""
    return Identified(id=await caller.memory.principles.set(profile, key, **body.given()))


@router.delete(
    "/principles/{profile}/{key:text}", status_code=HTTPStatus.NO_CONTENT, openapi_extra=_WRITE
)
async def remove_principle(caller: Authorised, profile: Name, key: Name) -> None:
    if not await caller.memory.principles.remove(profile, key):
        raise NotFoundError(f"the profile {profile!r} has no principle {key!r}")
