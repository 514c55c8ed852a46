"""Makes a failure that follows an operation's first commit say that a write may have been applied.

A store yields a marker among its steps when it commits. The marker passes up through every caller,
write hooks included, so none of them has to track what has been written.
"""

from collections.abc import Callable
from functools import partial
from typing import TypeVar, cast

from executors.drivers.steps import Call, Effect, Steps
from executors.errors import IN_DOUBT, StoreError
from executors.observing import observer

T = TypeVar("T")

_COMMITTED = Call(lambda: None, blocks=False)


def note_commit() -> Steps[None]:
    yield _COMMITTED


def mark_in_doubt(error: StoreError) -> None:
    error.args = (str(error).removesuffix(IN_DOUBT) + IN_DOUBT,)


def tracking_commits(steps: Steps[T]) -> Steps[T]:
    """Run a whole operation, and mark any StoreError that it raises after `note_commit`."""
    committed = False
    resume: Callable[[], Effect] = partial(next, steps)
    while True:
        try:
            effect = resume()
        except StopIteration as finished:
            return cast(T, finished.value)
        except StoreError as error:
            observer.get().store_failed()
            if committed:
                mark_in_doubt(error)
            raise
        committed = committed or effect is _COMMITTED
        try:
            resume = partial(steps.send, (yield effect))
        except BaseException as error:  # cancellation and closing too
            resume = partial(steps.throw, error)
