"""Runs steps in a transaction, with retries.

The drivers' own `with_transaction` would retry a dead server for two minutes.
"""

import random
import time
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from pymongo import ReadPreference
from pymongo.read_concern import ReadConcern

from executors.drivers.steps import Deadline, Steps
from executors.observing import observer
from executors.stores.commits import note_commit
from executors.stores.mongo.driver import MongoDriver, MongoError, Session, TooLargeError

T = TypeVar("T")

_RETRY_SECONDS = 120.0  # twice the longest that a competing transaction can live
# A server lets a transaction live for a minute, or for as little as a second if so configured.
_LEAST_LIFETIME_SECONDS = 1.0
_SURELY_EXPIRED_SECONDS = 30.0
_NO_SUCH_TRANSACTION = 251


def in_transaction(driver: MongoDriver, work: Callable[[Session], Steps[T]]) -> Steps[T]:
    """`work` commits at most once. Raises TooLargeError if it should be split."""
    slow_aborts: list[float] = []

    def unless_expired() -> Steps[T]:
        """Only its duration tells an expired transaction from one that a failover aborted."""
        start = time.monotonic()
        try:
            return (yield from driver.in_session(partial(_attempt, driver, work)))
        except MongoError as error:
            seconds = time.monotonic() - start
            if error.code == _NO_SUCH_TRANSACTION and seconds >= _LEAST_LIFETIME_SECONDS:
                slow_aborts.append(seconds)  # the first may have waited for an election
                if len(slow_aborts) > 1 or seconds >= _SURELY_EXPIRED_SECONDS:
                    problem = f"MongoDB ended a transaction after {seconds:.0f} seconds"
                    raise TooLargeError(f"{problem}, before it could commit") from error
            raise

    return _retrying(driver, "TransientTransactionError", unless_expired)


def _attempt(
    driver: MongoDriver, work: Callable[[Session], Steps[T]], session: Session
) -> Steps[T]:
    yield from driver.call(
        session.start_transaction,
        read_concern=ReadConcern("local"),
        write_concern=driver.database.write_concern,
        read_preference=ReadPreference.PRIMARY,
        # A commit across shards waits for majorities whatever the write concern says.
        max_commit_time_ms=2 * driver.majority_ms,
    )
    result = yield from work(session)
    yield from _retrying(
        driver,
        "UnknownTransactionCommitResult",
        lambda: driver.shielded(driver.write(session.commit_transaction)),
    )
    yield from note_commit()
    return result


def _retrying(driver: MongoDriver, label: str, attempt: Callable[[], Steps[T]]) -> Steps[T]:
    deadline, pause = Deadline(_RETRY_SECONDS), 0.005
    while True:
        try:
            return (yield from attempt())
        except MongoError as error:
            if not error.is_retryable(label) or deadline.remaining == 0:
                raise
        observer.get().store_retried()
        yield from driver.sleep(random.uniform(0, pause))
        pause = min(2 * pause, 0.1)
