"""Creates and updates options, learns from trajectories, and plans."""

from base64 import b64decode
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, Field

from planner.errors import InputError
from retrieval.kinds.options import Option, Options, OptionSettings, Trajectory
from retrieval.kinds.options.states import MAX_STATE_LENGTH
from retrieval.kinds.options.stored import check_id
from retrieval.operations.parts import Awaited
from retrieval.service.events.recording import RecordedOptions
from retrieval.service.gate import Authorised, Caller, keyed_router, needs
from retrieval.service.policy import Action
from retrieval.service.retries import RetryToken, once
from retrieval.service.routes.options import ListedOption
from retrieval.service.routes.shapes import MAX_BATCH, Name, RequestBody, Vector
from retrieval.writing.drafts import new_id

router = keyed_router("oak", "/oak")

_WRITE = needs(Action.OPTIONS_WRITE)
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

    rewards: list[float] = Field(min_length=1, max_length=_MOST_REWARDS)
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
    details: dict[str, Any] = {"description": f"Option {id}"} | body.details()
    old = await caller.memory.options.get(id)
    if not (old and _repeats(details, old)):
        await _recorded(caller).create(id=id, **details)
    return OptionIds(plan=[id])


@router.put("/option/{option_id:text}", openapi_extra=_WRITE)
async def update_option(caller: Authorised, option_id: Name, body: OptionBody) -> OptionIds:
    if body.option_id is not None and check_id(body.option_id) != check_id(option_id):
        raise InputError("the body's option_id differs from the path's")
    if not (changes := body.details()):
        raise InputError("an update needs a payload, a description or a state")
    return OptionIds(plan=[(await _recorded(caller).update(option_id, **changes)).id])


@router.post("/observe", openapi_extra=_WRITE)
async def observe(caller: Authorised, body: TrajectoryBody, token: RetryToken) -> OptionIds:
    """Learn from a run. The answer has the option that it updated or created, if there is one."""
    trajectory = Trajectory(option_id=body.option_id, **body.details())

    async def learn() -> list[str]:
        option = await _recorded(caller).observe(trajectory)
        return [option.id] if option else []

    return OptionIds(plan=await once(caller, token, learn))


@router.post("/plan", openapi_extra=needs(Action.OPTIONS_PLAN))
async def plan(caller: Authorised, body: PlanBody) -> OptionIds:
    """The cheapest chain to the target or towards it. With no states to chain, the best options."""
    settings = caller.service.settings
    defaults: dict[str, Any] = {
        "similarity_thresh": settings.oak_similarity_threshold,
        "max_options": settings.oak_plan_max_options,
    }
    given = {k: v for each in (defaults, body.given()) for k, v in each.items() if v is not None}
    return OptionIds(plan=await caller.memory.options.plan(**given))


@router.get("/model", openapi_extra=needs(Action.OPTIONS_READ))
async def model(caller: Authorised) -> OakModel:
    """All of the tenant's options in order of rank, and the settings that rank them."""
    return OakModel(
        tenant_id=caller.key.tenant,
        options=list(map(ListedOption.of, await caller.memory.options.list())),
        settings=caller.operations.backend.settings_of(OptionSettings),
    )


def _recorded(caller: Caller) -> Options[Awaited]:
    outbox = caller.service.outbox
    return RecordedOptions(caller.operations, outbox) if outbox else caller.memory.options


def _repeats(details: dict[str, Any], old: Option) -> bool:
    """A retried creation must neither reset what was learnt meanwhile, nor give a second event."""

    def as_stored(value: object) -> object:
        return tuple(np.array(value, np.float32).tolist()) if isinstance(value, list) else value

    names = ("description", "payload", "start_state", "final_state")
    with np.errstate(over="ignore"):
        return not old.expired and all(as_stored(details.get(x)) == getattr(old, x) for x in names)
