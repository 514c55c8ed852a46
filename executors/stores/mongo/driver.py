"""One interface, as generator steps, to PyMongo, async PyMongo and Motor."""

import asyncio
import random
import time
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any, TypeVar, cast

from bson import CodecOptions, DatetimeConversion
from bson.errors import BSONError
from pymongo import ReadPreference, WriteConcern
from pymongo.database import Database
from pymongo.errors import (
    BulkWriteError,
    ConnectionFailure,
    OperationFailure,
    PyMongoError,
    ServerSelectionTimeoutError,
)
from pymongo.read_concern import ReadConcern

from executors.drivers.locks import Locks
from executors.drivers.steps import Call, Deadline, Steps, arun, closing
from executors.errors import StoreError

T = TypeVar("T")

Document = dict[str, Any]
Pipeline = list[Document]
Session = Any

DUPLICATE_KEY = 11000

_CODEC: CodecOptions[Document] = CodecOptions(datetime_conversion=DatetimeConversion.DATETIME_MS)
_BATCH_SIZE = 100_000  # the default of 101 would cost most passes a second round trip
_RETRY_SECONDS = 120.0  # twice the longest that a competing transaction can live


class MongoError(StoreError):
    """A failed MongoDB operation. `__cause__` is PyMongo's error."""

    code: int | None = None

    def is_retryable(self, label: str) -> bool:
        # A timeout is never retried: the caller's time limit has passed.
        cause = self.__cause__
        return (
            isinstance(cause, PyMongoError) and cause.has_error_label(label) and not cause.timeout
        )


class RefusedError(MongoError):
    """The server rejected the command, as opposed to timing out or being down."""


class MongoDriver:
    """Runs commands on one database as steps, and raises their failures as MongoError.

    Reads go to the primary and use our codec, whatever the options of the caller's database.
    """

    def __init__(self, database: Any, *, asynchronous: bool) -> None:
        own = database.write_concern
        chosen = own.acknowledged and "w" in own.document
        self._write_concern = own if chosen else WriteConcern(**own.document | {"w": "majority"})
        self.database = database.with_options(
            codec_options=_CODEC,
            read_preference=ReadPreference.PRIMARY,
            read_concern=ReadConcern("local"),  # the only one that search stages accept
            write_concern=self._write_concern,
        )
        self._committed = self.database.with_options(read_concern=ReadConcern("majority"))
        self._collections: dict[tuple[str, bool], Any] = {}  # PyMongo builds one on each look-up
        self._blocks = isinstance(database, Database)
        self._asynchronous = asynchronous
        self._locks = Locks(asynchronous=asynchronous)

    def collection(self, name: str, *, committed: bool = False) -> "MongoCollection":
        """With `committed`, reads use read concern "majority", which no failover rolls back."""
        if (key := (name, committed)) not in self._collections:
            self._collections[key] = (self._committed if committed else self.database)[name]
        return MongoCollection(self, self._collections[key])

    def call(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Steps[Any]:
        steps = _translating(Call(partial(function, *args, **kwargs), self._blocks))
        session = kwargs.get("session")
        return self._shielded(steps) if session and session.in_transaction else steps

    def read(
        self, open_cursor: Callable[..., Any], /, *args: Any, **kwargs: Any
    ) -> Steps[Pipeline]:
        """Every document of a cursor."""
        cursor = yield from self.call(open_cursor, *args, **kwargs)
        return cast(Pipeline, (yield from self.call(cursor.to_list, None)))

    def sleep(self, seconds: float) -> Steps[None]:
        yield Call(partial(asyncio.sleep if self._asynchronous else time.sleep, seconds), False)

    def locked(self, key: Hashable, steps: Steps[T]) -> Steps[T]:
        """Run `steps` while holding this process's lock for `key`."""
        return self._locks.holding(key, steps)

    def in_session(self, work: Callable[[Session], Steps[T]]) -> Steps[T]:
        """Run `work` in a causally consistent session: no read is older than an earlier one."""
        session = yield from self.call(self.database.client.start_session, causal_consistency=True)
        return (yield from closing(work(session), self.call(session.end_session)))

    def in_transaction(self, work: Callable[[Session], Steps[T]]) -> Steps[T]:
        """Run `work` in a transaction, with retries. It commits at most once.

        The drivers' own `with_transaction` would retry a dead server for two minutes.
        """

        def attempt(session: Session) -> Steps[T]:
            yield from self.call(
                session.start_transaction,
                read_concern=ReadConcern("local"),
                write_concern=self._write_concern,
                read_preference=ReadPreference.PRIMARY,
            )
            result = yield from work(session)
            yield from self._retrying(
                "UnknownTransactionCommitResult",
                lambda: self._shielded(self.call(session.commit_transaction)),
            )
            return result

        return self._retrying("TransientTransactionError", partial(self.in_session, attempt))

    def _shielded(self, steps: Steps[T]) -> Steps[T]:
        """Delay cancellation until `steps`, one command of a transaction, has finished.

        An abort that overtook the first command, or a commit that was never sent, would leave the
        transaction open, and the tenant's other writers waiting a minute for it.
        """
        if not self._asynchronous:
            return (yield from steps)
        return cast(T, (yield Call(partial(_run_shielded, steps), False)))

    def _retrying(self, label: str, attempt: Callable[[], Steps[T]]) -> Steps[T]:
        deadline, pause = Deadline(_RETRY_SECONDS), 0.005
        while True:
            try:
                return (yield from attempt())
            except MongoError as error:
                if not error.is_retryable(label) or deadline.remaining == 0:
                    raise
            yield from self.sleep(random.uniform(0, pause))
            pause = min(2 * pause, 0.1)


class MongoCollection:
    """A collection with PyMongo's methods, which return steps here. A cursor becomes a list."""

    def __init__(self, driver: MongoDriver, collection: Any) -> None:
        self._driver, self._collection = driver, collection
        self.name: str = collection.name

    def __getattr__(self, method: str) -> Callable[..., Steps[Any]]:
        run = self._driver.read if method in ("find", "list_indexes") else self._driver.call
        return partial(run, getattr(self._collection, method))

    def aggregate(self, pipeline: Sequence[Document], **options: Any) -> Steps[list[Document]]:
        aggregate = self._collection.aggregate
        return self._driver.read(aggregate, pipeline, batchSize=_BATCH_SIZE, **options)

    def supports(self, pipeline: Sequence[Document]) -> Steps[bool]:
        """Whether the server accepts a pipeline. Feature flags make its version no guide."""
        try:
            yield from self.aggregate(pipeline)
        except RefusedError:
            return False
        return True


async def _run_shielded(steps: Steps[T]) -> T:
    task = asyncio.ensure_future(arun(steps))
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        await asyncio.gather(task, return_exceptions=True)
        raise


def _translating(effect: Call) -> Steps[Any]:
    try:
        return (yield effect)
    except (PyMongoError, BSONError) as error:
        raise _translated(error) from error


def _translated(error: Exception) -> MongoError:
    code, message = getattr(error, "code", None), str(error)
    if isinstance(error, BulkWriteError):  # its own message quotes the documents
        first = (error.details["writeErrors"] or error.details["writeConcernErrors"])[0]
        code, message = first.get("code"), first.get("errmsg", "")
    elif isinstance(error, OperationFailure):
        message = message.partition(", full error:")[0]
    elif isinstance(error, ServerSelectionTimeoutError):
        message = message.partition(", Topology Description:")[0]
    problem = "cannot reach MongoDB" if isinstance(error, ConnectionFailure) else "MongoDB failed"
    refused = isinstance(error, OperationFailure) and not error.timeout
    translated = (RefusedError if refused else MongoError)(f"{problem}: {message}")
    translated.code = code
    return translated
