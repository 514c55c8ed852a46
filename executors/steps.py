"""Lets an operation be written once, as a generator, and run with or without an event loop.

An operation yields effects and is sent their results. `run` and `arun` carry the effects out.
"""

import asyncio
import contextvars
import inspect
import threading
import time
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass
from functools import partial
from typing import Any, ParamSpec, TypeAlias, TypeVar, cast

from executors.errors import DeadlineError
from executors.workers import in_worker
from planner.errors import InputError

P = ParamSpec("P")
T = TypeVar("T")

Steps: TypeAlias = Generator["Call | Gather", Any, T]


@dataclass(frozen=True, slots=True)
class Call:
    """Call a function and await what it returns, if that is awaitable."""

    function: Callable[[], object]
    blocks: bool  # if so, it is kept off the event loop


@dataclass(frozen=True, slots=True)
class Gather:
    """Run several operations. Each gives its result or its exception."""

    branches: Sequence[Steps[Any]]
    timeout: float | None
    threads: bool  # whether the sync driver should run them side by side too


class AwaitableError(InputError, TypeError):
    """An async function was given to the sync driver."""


class Deadline:
    def __init__(self, timeout: float | None) -> None:
        self._end = None if timeout is None else time.monotonic() + timeout

    @property
    def remaining(self) -> float | None:
        return None if self._end is None else max(self._end - time.monotonic(), 0.0)


def call(function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Steps[T]:
    """Call a function that may block, or may be async."""
    blocks = not inspect.iscoroutinefunction(function)
    return cast(T, (yield Call(partial(function, *args, **kwargs), blocks)))


def call_if(
    large: bool, function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs
) -> Steps[T]:
    """Compute in place unless the work is large: on a thread it would hold the GIL as long."""
    return (yield from call(function, *args, **kwargs)) if large else function(*args, **kwargs)


def gather(
    branches: Sequence[Steps[T]], timeout: float | None = None, *, threads: bool = False
) -> Steps[list[T | Exception]]:
    return cast(list[T | Exception], (yield Gather(branches, timeout, threads)))


def limited(steps: Steps[T], timeout: float | None) -> Steps[T]:
    """Run `steps`, or raise DeadlineError once `timeout` has passed."""
    if timeout is None:
        return (yield from steps)
    (result,) = yield from gather([steps], timeout)
    if isinstance(result, Exception):
        raise result
    return result


def closing(steps: Steps[T], clean_up: Steps[object]) -> Steps[T]:
    """`try` and `finally`, for a clean-up that has steps of its own."""
    try:
        result = yield from steps
    except GeneratorExit:  # no driver is left to take them
        raise
    except BaseException:
        yield from clean_up
        raise
    yield from clean_up
    return result


def run(steps: Steps[T]) -> T:
    resume: Callable[[], Call | Gather] = partial(next, steps)
    while True:
        try:
            effect = resume()
        except StopIteration as finished:
            return cast(T, finished.value)
        try:
            result = _call(effect) if isinstance(effect, Call) else _gather(effect)
            resume = partial(steps.send, result)
        except BaseException as error:  # the operation may have to clean up first
            resume = partial(steps.throw, error)


async def arun(steps: Steps[T]) -> T:
    resume: Callable[[], Call | Gather] = partial(next, steps)
    while True:
        try:
            effect = resume()
        except StopIteration as finished:
            return cast(T, finished.value)
        try:
            result = await (_acall(effect) if isinstance(effect, Call) else _agather(effect))
            resume = partial(steps.send, result)
        except GeneratorExit:
            raise
        except BaseException as error:  # cancellation too
            resume = partial(steps.throw, error)


def _call(effect: Call) -> object:
    result = effect.function()
    if inspect.isawaitable(result) or inspect.isasyncgen(result):
        if inspect.iscoroutine(result):
            result.close()
        raise AwaitableError(
            "an async function was given to the sync interface: use aexecute or AsyncMemory"
        )
    return result


async def _acall(effect: Call) -> object:
    result = await in_worker(effect.function) if effect.blocks else effect.function()
    if inspect.isasyncgen(result):
        return [item async for item in result]
    return await result if inspect.isawaitable(result) else result


def _attempt(steps: Steps[T]) -> Steps[T | Exception]:
    try:
        return (yield from steps)
    except Exception as error:
        return error


def _gather(effect: Gather) -> list[object]:
    if effect.timeout is None and not (effect.threads and len(effect.branches) > 1):
        return [run(_attempt(branch)) for branch in effect.branches]
    # A blocked call cannot be interrupted, so a deadline is kept by leaving its thread behind.
    futures: list[Future[object]] = [Future() for _ in effect.branches]
    jobs = list(zip(effect.branches, futures, strict=True))
    for share in [[job] for job in jobs] if effect.threads else [jobs]:
        context = contextvars.copy_context()
        threading.Thread(target=context.run, args=(_work, share), daemon=True).start()
    wait(futures, effect.timeout)
    for future in futures:
        future.cancel()
    return [f.result() if f.done() and not f.cancelled() else _late() for f in futures]


def _work(jobs: Sequence[tuple[Steps[Any], "Future[object]"]]) -> None:
    for steps, future in jobs:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(run(_attempt(steps)))
            except BaseException as error:
                future.set_exception(error)


async def _agather(effect: Gather) -> list[object]:
    tasks = [asyncio.ensure_future(arun(_attempt(branch))) for branch in effect.branches]
    if not tasks:
        return []
    try:
        done, _ = await asyncio.wait(tasks, timeout=effect.timeout)
    finally:
        if pending := [task for task in tasks if task.cancel()]:
            await asyncio.wait(pending)
    return [task.result() if task in done else _late() for task in tasks]


def _late() -> DeadlineError:
    return DeadlineError("the timeout ran out")
