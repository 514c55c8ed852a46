"""The sync and async drivers for operations that are written once, as generators of effects.

An operation ("steps") yields effects and is sent their results. `run` and `arun` perform them.
"""

import asyncio
import contextvars
import inspect
import threading
import time
from collections.abc import Awaitable, Callable, Generator, Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, ParamSpec, TypeAlias, TypeVar, cast

from executors.drivers.workers import WorkerPool, in_worker, stop_if_cancelled
from executors.errors import DeadlineError
from planner.errors import InputError

P = ParamSpec("P")
T = TypeVar("T")

Steps: TypeAlias = Generator["Effect", Any, T]


class Call(NamedTuple):
    """Call a function and await what it returns, if that is awaitable."""

    function: Callable[[], object]
    blocks: bool  # if true, the async driver calls it on a worker thread
    pool: WorkerPool | None = None


@dataclass(frozen=True, slots=True)
class Gather:
    """Run several operations. Each gives its result or its exception."""

    branches: Sequence[Steps[Any]]
    timeout: float | None
    threads: bool  # whether the sync driver gives each branch its own thread


@dataclass(frozen=True, slots=True)
class Apart:
    """Run a whole read-only operation on a worker thread, not only its blocking calls."""

    steps: Steps[Any]
    punctual: bool  # use the STAGES pool, so that it never queues behind blocking calls


Effect: TypeAlias = Call | Gather | Apart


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


def gather(
    branches: Sequence[Steps[T]], timeout: float | None = None, *, threads: bool = False
) -> Steps[list[T | Exception]]:
    return cast("list[T | Exception]", (yield Gather(branches, timeout, threads)))


def call_model(function: Callable[..., T], /, *args: object) -> Steps[T]:
    """Like `call`, but in the MODELS pool, so that a hung model cannot starve the store."""
    blocks = not inspect.iscoroutinefunction(function)
    return cast(T, (yield Call(partial(function, *args), blocks, WorkerPool.MODELS)))


def apart(steps: Steps[T], *, punctual: bool = False) -> Steps[T]:
    return cast(T, (yield Apart(steps, punctual)))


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
    except GeneratorExit:  # the driver is gone, so the clean-up steps cannot run
        raise
    except BaseException:
        yield from clean_up
        raise
    yield from clean_up
    return result


def run(steps: Steps[T]) -> T:
    resume: Callable[[], Effect] = partial(next, steps)
    while True:
        try:
            effect = resume()
        except StopIteration as finished:
            return cast(T, finished.value)
        try:
            resume = partial(steps.send, _perform(effect))
        except BaseException as error:  # the operation may have to clean up first
            resume = partial(steps.throw, error)


async def arun(steps: Steps[T], thrown: BaseException | None = None) -> T:
    resume: Callable[[], Effect] = partial(steps.throw, thrown) if thrown else partial(next, steps)
    while True:
        try:
            effect = resume()
        except StopIteration as finished:
            return cast(T, finished.value)
        try:
            resume = partial(steps.send, await _aperform(effect))
        except GeneratorExit:
            raise
        except BaseException as error:  # cancellation too
            resume = partial(steps.throw, error)


def _perform(effect: Effect) -> object:
    if not isinstance(effect, Call):
        return _gather(effect) if isinstance(effect, Gather) else run(effect.steps)
    if _is_async(result := effect.function()):
        if inspect.iscoroutine(result):
            result.close()
        raise AwaitableError(
            "an async function was given to the sync interface: use aexecute or AsyncMemory"
        )
    return result


def _aperform(effect: Effect) -> Awaitable[object]:
    if isinstance(effect, Call):
        return _acall(effect)
    return _agather(effect) if isinstance(effect, Gather) else _WorkerRunner(effect).run()


class _WorkerRunner:
    """Runs steps on a worker thread, and returns to the event loop only to await an effect."""

    def __init__(self, effect: Apart) -> None:
        self._steps = effect.steps
        self._pool = WorkerPool.STAGES if effect.punctual else None
        self._resume: Callable[[], Effect] | None = partial(next, effect.steps)
        # Held while a worker is inside the steps. A forked child never resumes this task.
        self._running = threading.Lock()  # noqa: TID251

    async def run(self) -> object:
        try:
            while not isinstance(
                effect := await in_worker(self._advance, self._pool), StopIteration
            ):
                try:
                    self._resume = partial(self._steps.send, await _aperform(effect))
                except Exception as error:
                    self._resume = partial(self._steps.throw, error)
            return effect.value
        except asyncio.CancelledError as cancelled:
            while self._running.locked():
                with suppress(asyncio.CancelledError):  # a second cancel must not skip clean-up
                    await asyncio.sleep(0.001)
            if self._resume:  # the result may be a lock or session that the steps must release
                with suppress(Exception):
                    self._resume()
            return await arun(self._steps, cancelled)

    def _advance(self) -> Effect | StopIteration:
        while True:
            with self._running:
                stop_if_cancelled()
                resume, self._resume = self._resume, None
                assert resume
                try:
                    effect = resume()
                except StopIteration as finished:
                    # Its traceback would tie this frame, and all that the steps read, in a cycle.
                    return finished.with_traceback(None)
            if self._pool or not (isinstance(effect, Call) and effect.blocks):
                return effect
            stop_if_cancelled()
            try:
                result = effect.function()
            except Exception as error:
                self._resume = partial(self._steps.throw, error)
                continue
            if _is_async(result):
                break
            self._resume = partial(self._steps.send, result)
        return Call(lambda: result, blocks=False)


def _is_async(result: object) -> bool:
    return inspect.isawaitable(result) or inspect.isasyncgen(result)


async def _acall(effect: Call) -> object:
    result = await in_worker(effect.function, effect.pool) if effect.blocks else effect.function()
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
    # A blocked call cannot be interrupted, so at the deadline its thread is abandoned.
    futures: list[Future[object]] = [Future() for _ in effect.branches]
    jobs = list(zip(effect.branches, futures, strict=True))
    for thread_jobs in [[job] for job in jobs] if effect.threads else [jobs]:
        context = contextvars.copy_context()
        threading.Thread(target=context.run, args=(_work, thread_jobs), daemon=True).start()
    wait(futures, effect.timeout)
    for future in futures:
        future.cancel()
    return [f.result() if f.done() and not f.cancelled() else _timed_out() for f in futures]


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
    return [task.result() if task in done else _timed_out() for task in tasks]


def _timed_out() -> DeadlineError:
    return DeadlineError("the timeout ran out")
