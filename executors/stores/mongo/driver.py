"""One interface, as generator steps, to PyMongo, async PyMongo and Motor."""

import asyncio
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
    ExecutionTimeout,
    NetworkTimeout,
    OperationFailure,
    PyMongoError,
    ServerSelectionTimeoutError,
    WriteConcernError,
)
from pymongo.read_concern import ReadConcern

from executors.drivers.locks import Locks
from executors.drivers.steps import Call, Steps, arun, closing
from executors.errors import OutageError, StoreError
from executors.stores.commits import mark_in_doubt

T = TypeVar("T")

Document = dict[str, Any]
Pipeline = list[Document]
Session = Any

UNAUTHORISED = 13
DUPLICATE_KEY = 11000

MAJORITY_MS = 10_000  # the wait for a majority of a replica set, unless `wTimeoutMS` sets another
LONGEST_MS = 300_000  # for a command that may scan a tenant; the most that Atlas Free allows

_CODEC: CodecOptions[Document] = CodecOptions(datetime_conversion=DatetimeConversion.DATETIME_MS)
_BATCH_SIZE = 100_000  # the default of 101 would cost most passes a second round trip
_WEIGHED_TOGETHER = 20

_AUTHENTICATION_FAILED = 18
_TIME_LIMIT = 50
_UNCONFIRMED = 64
_TOO_LARGE = (290, 388)  # the transaction took too long, or too much cache

_WRITES = ("bulk_write", "create_index", "delete_", "find_one_and_", "update_")  # method prefixes
_NO_MAJORITY = "a majority of MongoDB's replica set did not confirm in time (is a member down?)"
_AUTH_SOURCE = (
    " The user is looked up in the database that the address names. If it is defined in another, "
    "add that to the address, as in ?authSource=admin"
)


class MongoError(StoreError):
    """A failed MongoDB operation. `__cause__` is PyMongo's error."""

    code: int | None = None
    in_doubt = False  # whether the server may have carried out the command

    @property
    def ran_out_of_time(self) -> bool:
        """Whether a server was reached, and the command's limit or the client's then passed."""
        return isinstance(self.__cause__, ExecutionTimeout | NetworkTimeout)

    def is_retryable(self, label: str) -> bool:
        # A timeout is never retried: the caller's time limit has passed.
        cause = self.__cause__
        return (
            isinstance(cause, PyMongoError) and cause.has_error_label(label) and not cause.timeout
        )


class RefusedError(MongoError):
    """The server rejected the command, as opposed to timing out or being down."""


class TooLargeError(RefusedError):
    """The server aborted a transaction for its size or its duration."""


class MajorityError(MongoError, OutageError):
    """Too few members of a replica set confirmed a write in time."""


class MongoDriver:
    """Runs commands on one database as steps, and raises their failures as MongoError.

    Reads go to the primary and use our codec, whatever the options of the caller's database.
    """

    def __init__(self, database: Any, *, asynchronous: bool) -> None:
        own = database.write_concern.document
        self.majority_ms: int = own.get("wtimeout") or MAJORITY_MS
        members = own.get("w") or "majority"
        limit = {} if members == 1 else {"wtimeout": self.majority_ms}
        self.database = database.with_options(
            codec_options=_CODEC,
            read_preference=ReadPreference.PRIMARY,
            read_concern=ReadConcern("local"),  # the only one that search stages accept
            write_concern=WriteConcern(**own | {"w": members} | limit),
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
        kind = _CommittedCollection if committed else MongoCollection
        return kind(self, self._collections[key])

    def call(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Steps[Any]:
        steps = _translating(Call(partial(function, *args, **kwargs), self._blocks))
        session = kwargs.get("session")
        return self.shielded(steps) if session and session.in_transaction else steps

    def read(
        self, open_cursor: Callable[..., Any], /, *args: Any, **kwargs: Any
    ) -> Steps[Pipeline]:
        """Every document of a cursor."""
        cursor = yield from self.call(open_cursor, *args, **kwargs)
        return cast(Pipeline, (yield from self.call(cursor.to_list, None)))

    def write(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Steps[Any]:
        """`call`, with an error that tells if the outcome is unknown."""
        try:
            return (yield from self.call(function, *args, **kwargs))
        except MongoError as error:
            if error.in_doubt:
                mark_in_doubt(error)
            raise

    def sleep(self, seconds: float) -> Steps[None]:
        yield Call(partial(asyncio.sleep if self._asynchronous else time.sleep, seconds), False)

    def locked(self, key: Hashable, steps: Steps[T]) -> Steps[T]:
        """Run `steps` while holding this process's lock for `key`."""
        return self._locks.holding(key, steps)

    def in_session(self, work: Callable[[Session], Steps[T]]) -> Steps[T]:
        """Run `work` in a causally consistent session: no read is older than an earlier one."""
        session = yield from self.call(self.database.client.start_session, causal_consistency=True)
        return (yield from closing(work(session), self.call(session.end_session)))

    def shielded(self, steps: Steps[T]) -> Steps[T]:
        """Delay cancellation until `steps`, one command of a transaction, has finished.

        An abort that overtook the first command, or a commit that was never sent, would leave the
        transaction open, and the tenant's other writers waiting a minute for it.
        """
        if not self._asynchronous:
            return (yield from steps)
        return cast(T, (yield Call(partial(_run_shielded, steps), False)))


class MongoCollection:
    """A collection with PyMongo's methods, which return steps here. A cursor becomes a list."""

    def __init__(self, driver: MongoDriver, collection: Any) -> None:
        self._driver, self._collection = driver, collection
        self.name: str = collection.name

    def __getattr__(self, method: str) -> Callable[..., Steps[Any]]:
        run = self._driver.read if method in ("find", "list_indexes") else self._driver.call
        if method.startswith(_WRITES):
            run = self._driver.write
        return partial(run, getattr(self._collection, method))

    def aggregate(self, pipeline: Sequence[Document], **options: Any) -> Steps[list[Document]]:
        aggregate = self._collection.aggregate
        return self._driver.read(aggregate, pipeline, batchSize=_BATCH_SIZE, **options)

    def aggregate_up_to(
        self, pipeline: Sequence[Document], room: int, size: Callable[[Document], int], hint: str
    ) -> Steps[list[Document]]:
        """Stops reading soon after the documents' sizes add up to `room`."""
        call, aggregate = self._driver.call, self._collection.aggregate
        cursor = yield from call(aggregate, pipeline, batchSize=_BATCH_SIZE, hint=hint)
        found: list[Document] = []
        while room > 0 and (more := (yield from call(cursor.to_list, _WEIGHED_TOGETHER))):
            found += more
            room -= sum(map(size, more))
        yield from call(cursor.close)
        return found

    def supports(self, pipeline: Sequence[Document]) -> Steps[bool]:
        """Whether the server accepts a pipeline. Feature flags make its version no guide."""
        try:
            yield from self.aggregate(pipeline)
        except RefusedError:
            return False
        return True


class _CommittedCollection(MongoCollection):
    """In a causal session these reads wait until a majority has what the session has seen."""

    def find_one(self, *args: Any, **options: Any) -> Steps[Any]:
        options["max_time_ms"] = self._driver.majority_ms
        try:
            return (yield from self._driver.call(self._collection.find_one, *args, **options))
        except MongoError as error:
            if error.code != _TIME_LIMIT:
                raise
            problem = f"{_NO_MAJORITY}, so the latest writes cannot be read"
            raise MajorityError(problem) from error.__cause__

    def aggregate(self, pipeline: Sequence[Document], **options: Any) -> Steps[list[Document]]:
        return super().aggregate(pipeline, **{"maxTimeMS": LONGEST_MS} | options)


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
    unconfirmed, timed_out = isinstance(error, WriteConcernError), getattr(error, "timeout", False)
    if isinstance(error, BulkWriteError):  # its own message quotes the documents
        first = (error.details["writeErrors"] or error.details["writeConcernErrors"])[0]
        code, message = first.get("code"), first.get("errmsg", "")
        unconfirmed = bool(error.details["writeConcernErrors"])
    elif isinstance(error, OperationFailure):
        message = message.partition(", full error:")[0]
    elif isinstance(error, ServerSelectionTimeoutError):
        message = message.partition(", Topology Description:")[0]
    translated: MongoError
    if code == _UNCONFIRMED:  # mongos does not always mark it as a timeout
        translated = MajorityError(_NO_MAJORITY)
    elif isinstance(error, ConnectionFailure):
        translated = MongoError(f"cannot reach MongoDB: {message}")
    else:
        kind = RefusedError if isinstance(error, OperationFailure) and not timed_out else MongoError
        hint = _AUTH_SOURCE if code == _AUTHENTICATION_FAILED else ""
        translated = (TooLargeError if code in _TOO_LARGE else kind)(
            f"MongoDB failed: {message}{hint}"
        )
    translated.code = code
    translated.in_doubt = unconfirmed or timed_out or isinstance(error, ConnectionFailure)
    return translated
