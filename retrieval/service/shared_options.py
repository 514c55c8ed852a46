"""What the Oak routes add to `memory.options`, because many clients share a tenant's options."""

from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import Any, TypeVar

import numpy as np

from executors.drivers.steps import Call, Steps
from executors.stores.commits import note_commit
from planner.filters import AnyOf, Filter, having
from retrieval.kinds.options import Chain, Option, Options, Trajectory
from retrieval.kinds.options.lease import leased
from retrieval.kinds.options.part import USUAL_MAX_OPTIONS
from retrieval.kinds.options.repository import OptionRepository
from retrieval.kinds.options.states import OptionState, check_comparable
from retrieval.kinds.options.stored import OPTION, STATE_FIELDS, read
from retrieval.operations.parts import Awaited
from retrieval.service.events.recording import RecordedOptions
from retrieval.service.gate import Caller
from retrieval.service.running import perform

T = TypeVar("T")

_HAS_A_STATE = Filter(
    (AnyOf(tuple(having(f"metadata.{x}", "$exists", True) for x in STATE_FIELDS)),)
)


async def create(caller: Caller, id: str, details: Mapping[str, Any]) -> None:
    old = await caller.memory.options.get(id)
    if not (old and _repeats(details, old)):
        write = partial(_recorded(caller).create, id=id, **details)
        await _if_comparable(caller, dict.fromkeys(STATE_FIELDS) | {**details}, id, write)
    elif outbox := caller.service.outbox:  # the first attempt may have been interrupted
        await perform(outbox.wait_for_event(caller.key.tenant, id))


async def update(caller: Caller, id: str, changes: Mapping[str, Any]) -> str:
    write = partial(_recorded(caller).update, id, **changes)
    return (await _if_comparable(caller, changes, id, write)).id


async def observe(caller: Caller, trajectory: Trajectory) -> list[str]:
    write = partial(_recorded(caller).observe, trajectory)
    option = await _if_comparable(caller, vars(trajectory), None, write)
    return [option.id] if option else []


async def plan(caller: Caller, arguments: Mapping[str, Any]) -> Chain:
    """An option without states may apply anywhere, so it is offered where no chain helps."""
    options = caller.memory.options
    if chain := await options.plan(**arguments):
        return chain
    live = [each for each in await options.list() if not each.expired]
    unchained = {each.id for each in live if not (each.start_state and each.final_state)}
    if not unchained or (chain.reached and len(unchained) < len(live)):
        return chain
    ranking = await options.plan(None, arguments.get("target_feature"), max_options=len(live))
    most = arguments.get("max_options", USUAL_MAX_OPTIONS)
    return Chain([id for id in ranking if id in unchained][:most])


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


async def _if_comparable(
    caller: Caller, given: Mapping[str, Any], id: str | None, write: Callable[[], Awaitable[T]]
) -> T:
    """One state that cannot be compared with the others would make every client's plans fail."""
    if all(given.get(name) is None for name in STATE_FIELDS):
        return await write()
    repository = OptionRepository(**vars(caller.operations.store))

    def checked_write() -> Steps[T]:
        yield from _check_states(repository, given, id)
        result: T = yield Call(write, blocks=False)
        yield from note_commit()
        return result

    # Writers take turns, or one could replace the states that another has just compared with.
    return await perform(leased(repository, checked_write(), "states"))


def _check_states(
    repository: OptionRepository, given: Mapping[str, Any], id: str | None
) -> Steps[None]:
    named = {name: OptionState.of(name, given.get(name)) for name in STATE_FIELDS}
    rows = yield from repository.select(OPTION.filter & _HAS_A_STATE, limit=2)
    for option in filter(None, map(read, rows)):
        for name, state in zip(STATE_FIELDS, (option.start, option.final), strict=True):
            if state and (option.id != id or name not in given):
                named[f"the {name} of {option.id!r}"] = state
    if len({state.text is None for state in named.values() if state}) > 1:  # texts and vectors
        named = dict(zip(named, (yield from repository.embedded([*named.values()])), strict=True))
    check_comparable({name: state for name, state in named.items() if state})
