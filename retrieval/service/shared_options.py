"""What the Oak routes add to `memory.options`, because many clients share a tenant's options."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from executors.drivers.steps import Steps
from planner.filters import AnyOf, Filter, having
from retrieval.kinds.options import Chain, Option, Options, Trajectory
from retrieval.kinds.options.part import USUAL_MAX_OPTIONS
from retrieval.kinds.options.repository import OptionRepository
from retrieval.kinds.options.states import OptionState, check_comparable
from retrieval.kinds.options.stored import OPTION, STATE_FIELDS, read
from retrieval.operations.parts import Awaited
from retrieval.service.events.recording import RecordedOptions
from retrieval.service.gate import Caller
from retrieval.service.running import perform

_HAS_A_STATE = Filter(
    (AnyOf(tuple(having(f"metadata.{x}", "$exists", True) for x in STATE_FIELDS)),)
)


async def create(caller: Caller, id: str, details: Mapping[str, Any]) -> None:
    old = await caller.memory.options.get(id)
    if not (old and _repeats(details, old)):
        await perform(_check_states(caller, details, id, replaced=STATE_FIELDS))
        await _recorded(caller).create(id=id, **details)
    elif outbox := caller.service.outbox:  # the first attempt may have been interrupted
        await perform(outbox.wait_for_event(caller.key.tenant, id))


async def update(caller: Caller, id: str, changes: Mapping[str, Any]) -> str:
    await perform(_check_states(caller, changes, id, replaced=tuple(changes)))
    return (await _recorded(caller).update(id, **changes)).id


async def observe(caller: Caller, trajectory: Trajectory) -> list[str]:
    await perform(_check_states(caller, vars(trajectory)))
    option = await _recorded(caller).observe(trajectory)
    return [option.id] if option else []


async def plan(caller: Caller, arguments: Mapping[str, Any]) -> Chain:
    """An option without states may apply anywhere, so it is offered where no chain helps."""
    options = caller.memory.options
    if chain := await options.plan(**arguments):
        return chain
    live = [each for each in await options.list() if not each.expired]
    unchained = [each.id for each in live if not (each.start_state and each.final_state)]
    if not unchained or (chain.reached and len(unchained) < len(live)):
        return chain
    return Chain(unchained[: arguments.get("max_options", USUAL_MAX_OPTIONS)])


def _recorded(caller: Caller) -> Options[Awaited]:
    outbox = caller.service.outbox
    return RecordedOptions(caller.operations, outbox) if outbox else caller.memory.options


def _repeats(details: Mapping[str, Any], old: Option) -> bool:
    """A retried creation must neither reset what was learnt meanwhile, nor give a second event."""

    def as_stored(value: object) -> object:
        return tuple(np.array(value, np.float32).tolist()) if isinstance(value, list) else value

    names = ("description", "payload", *STATE_FIELDS)
    with np.errstate(over="ignore"):
        return not old.expired and all(as_stored(details.get(x)) == getattr(old, x) for x in names)


def _check_states(
    caller: Caller, given: Mapping[str, Any], id: str | None = None, replaced: tuple[str, ...] = ()
) -> Steps[None]:
    """One state that cannot be compared with the others would make every client's plans fail."""
    named = {name: OptionState.of(name, given.get(name)) for name in STATE_FIELDS}
    if not any(named.values()):
        return
    repository = OptionRepository(**vars(caller.operations.store))
    rows = yield from repository.select(OPTION.filter & _HAS_A_STATE, limit=2)
    for option in filter(None, map(read, rows)):
        for name, state in zip(STATE_FIELDS, (option.start, option.final), strict=True):
            if option.id != id or name not in replaced:
                named[f"the {name} of {option.id!r}"] = state
    if len({state.text is None for state in named.values() if state}) > 1:  # texts and vectors
        named = dict(zip(named, (yield from repository.embedded([*named.values()])), strict=True))
    check_comparable({name: state for name, state in named.items() if state})
