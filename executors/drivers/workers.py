"""Runs a blocking function for a task, and lets the function learn that the task was cancelled.

A thread cannot be interrupted. So a cancelled task leaves its function behind, and functions of
ours look out for that with `stop_if_cancelled` and `finish_even_if_cancelled`.
"""

import asyncio
import contextvars
import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from enum import StrEnum
from functools import cache
from typing import TypeVar

T = TypeVar("T")

# Either the task cancels it or the function sets it running, whichever is first.
_fate: contextvars.ContextVar["Future[None] | None"] = contextvars.ContextVar("fate", default=None)


class Pool(StrEnum):
    """Threads beside the loop's default executor, so that one kind of work starves no other."""

    STAGES = "stages"  # only computes, so a thread is soon free
    MODELS = "models"  # may be left behind at a timeout, and never return


async def in_worker(function: Callable[[], T], pool: Pool | None = None) -> T:
    fate: Future[None] = Future()
    context = contextvars.copy_context()
    threads = _threads(pool, os.getpid()) if pool else None
    work = asyncio.get_running_loop().run_in_executor(threads, context.run, _work, function, fate)
    try:
        return await asyncio.shield(work)
    except asyncio.CancelledError:
        while not fate.cancel() and not work.done():
            with suppress(asyncio.CancelledError):
                await asyncio.wait([work])
        work.cancel()  # even if it is done, so that its error is not logged as overlooked
        raise


def stop_if_cancelled() -> None:
    """Raise if this is a worker whose task no longer waits for it."""
    if (fate := _fate.get()) and fate.cancelled():
        raise asyncio.CancelledError


def finish_even_if_cancelled() -> None:
    """The last chance to stop. From here on, a cancellation waits for the function to return."""
    if (fate := _fate.get()) and not fate.running():
        stop_if_cancelled()
        if not fate.set_running_or_notify_cancel():
            raise asyncio.CancelledError


@cache
def _threads(pool: Pool, process: int) -> ThreadPoolExecutor:
    """For each process, since a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(thread_name_prefix=f"recallplan-{pool}")


def _work(function: Callable[[], T], fate: "Future[None]") -> T:
    _fate.set(fate)
    stop_if_cancelled()
    try:
        return function()
    except StopIteration as error:  # no future can carry it, so the task would wait for ever
        raise RuntimeError("the function raised StopIteration") from error
