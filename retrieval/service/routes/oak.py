"""Creates and updates options, learns from trajectories, and plans."""

from base64 import b64decode
from functools import partial
from typing import Annotated, Any

from fastapi import Response
from pydantic import BaseModel, Field

from planner.errors import InputError
from retrieval.kinds.options import OptionSettings, Trajectory
from retrieval.kinds.options.states import MAX_STATE_LENGTH
from retrieval.kinds.options.stored import check_id
from retrieval.service import shared_options
from retrieval.service.gate import Authorised, keyed_router, needs
from retrieval.service.policy import Action
from retrieval.service.retries import RetryToken, once
from retrieval.service.routes.options import ListedOption
from retrieval.service.routes.shapes import MAX_BATCH, Items, Name, RequestBody, Vector
from retrieval.writing.drafts import new_id

router = keyed_router("oak", "/oak")

_WRITE = needs(Action.OPTIONS_WRITE)
_REACHED = "Plan-Reached"
_REACHED_SCHEMA = {
    "description": "Whether the plan ends at the target.",
    "schema": {"type": "boolean"},
}
_MOST_REWARDS = 100_000
_StateBody = Annotated[str, Field(min_length=1, max_length=MAX_STATE_LENGTH)] | Vector
_Base64 = Annotated[str, Field(json_schema_extra={"contentEncoding": "base64"}, examples=["aGk="])]


class OptionBody(RequestBody):
    """What is left out stays as it is, and null clears a state. A state is a text or a vector."""

    option_id: Name | None = None
    payload: _Base64 | None = None
    description: str | None = Field(None, min_length=1)
    start_state: _StateBody | None = None
    final_state: _StateBody | None = None

    def details(self) -> dict[str, Any]:
        given = self.given(without={"option_id", "payload", "description"})
        if self.description is not None:
            given["description"] = self.description
        if self.payload is not None:
            try:  # `base64` and MIME break their output into lines
                given["payload"] = b64decode("".join(self.payload.split()), validate=True)
            except ValueError:
                raise InputError("payload must be Base64, with its padding") from None
        return given


class NewOption(OptionBody):
    """An untried option. One with the same id is replaced, unless this only repeats it."""

    payload: _Base64


class TrajectoryBody(OptionBody):
    """The reward of each step, with either the option's id or its description and payload."""

    rewards: Items[float] = Field(min_length=1, max_length=_MOST_REWARDS)
    success: bool | None = None


class PlanBody(RequestBody):
    start_state: _StateBody | None = None
    target_feature: _StateBody | None = None
    similarity_thresh: float | None = Field(None, ge=0, le=1)
    max_options: int | None = Field(None, ge=1, le=MAX_BATCH)


class OptionIds(BaseModel):
    plan: list[str]


class OakModel(BaseModel):
    tenant_id: str
    options: list[ListedOption]
    settings: OptionSettings


@router.post("/option/create", openapi_extra=_WRITE)
async def create_option(caller: Authorised, body: NewOption, token: RetryToken) -> OptionIds:
    id = check_id(body.option_id or token or new_id())
    create = partial(
        shared_options.create, caller, id, {"description": f"Option {id}"} | body.details()
    )
    await once(caller, token, create, has_ids=True)
    return OptionIds(plan=[id])


@router.put("/option/{option_id:text}", openapi_extra=_WRITE)
async def update_option(caller: Authorised, option_id: Name, body: OptionBody) -> OptionIds:
    if body.option_id is not None and check_id(body.option_id) != check_id(option_id):
        raise InputError("the body's option_id differs from the path's")
    if not (changes := body.details()):
        raise InputError("an update needs a payload, a description or a state")
    return OptionIds(plan=[await shared_options.update(caller, check_id(option_id), changes)])


@router.post("/observe", openapi_extra=_WRITE)
async def observe(caller: Authorised, body: TrajectoryBody, token: RetryToken) -> OptionIds:
    """Learn from a run. The answer has the option that it updated or created, if there is one."""
    trajectory = Trajectory(option_id=body.option_id, **body.details())
    return OptionIds(
        plan=await once(caller, token, partial(shared_options.observe, caller, trajectory))
    )


@router.post(
    "/plan",
    responses={200: {"headers": {_REACHED: _REACHED_SCHEMA}}},
    openapi_extra=needs(Action.OPTIONS_PLAN),
)
async def plan(caller: Authorised, body: PlanBody, response: Response) -> OptionIds:
    """The cheapest chain to the target or towards it. Failing that, the options without states."""
    settings = caller.service.settings
    defaults: dict[str, Any] = {
        "similarity_thresh": settings.oak_similarity_threshold,
        "max_options": settings.oak_plan_max_options,
    }
    given = {k: v for each in (defaults, body.given()) for k, v in each.items() if v is not None}
    chain = await shared_options.plan(caller, given)
    response.headers[_REACHED] = str(chain.reached).lower()
    return OptionIds(plan=chain)


@router.get("/model", openapi_extra=needs(Action.OPTIONS_READ))
async def model(caller: Authorised) -> OakModel:
    """All of the tenant's options in order of rank, and the settings that rank them."""
    return OakModel(
        tenant_id=caller.key.tenant,
        options=list(map(ListedOption.of, await caller.memory.options.list())),
        settings=caller.operations.backend.settings_of(OptionSettings),
    )
