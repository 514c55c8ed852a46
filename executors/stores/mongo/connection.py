"""Opens a MongoDB database from an address, or wraps the caller's own database object."""

import re
from typing import Any

from pymongo import AsyncMongoClient, MongoClient
from pymongo.errors import PyMongoError

from executors.drivers.steps import Steps
from executors.stores.mongo.driver import LONGEST_MS, MongoDriver
from planner.errors import InputError

_ADDRESS = re.compile(r"mongodb(?:\+srv)?://[^/?]+/[^/?@.]+(?:\?.*)?", re.DOTALL)
_ADDRESS_FORM = (
    "a MongoDB address must name its database, as in mongodb://host/memory, have valid options, "
    "and have any of : / ? # [ ] @ % in its password percent-encoded"
)
# The driver's own defaults wait 30 seconds for an unreachable server, and for ever for a reply.
# `connectTimeoutMS` also limits heartbeats, and one that is missed ends the commands in flight.
_TIMEOUTS = {
    "serverSelectionTimeoutMS": 5000,
    "connectTimeoutMS": 5000,
    "socketTimeoutMS": LONGEST_MS + 10_000,
}


class Connection:
    """Opens and closes a database. No error quotes the address, which may hold a password."""

    def __init__(self, location: Any, *, asynchronous: bool) -> None:
        if isinstance(location, str):
            if not _ADDRESS.fullmatch(location):
                raise InputError(_ADDRESS_FORM)
        else:
            expected = "a path, a MongoDB address or a driver's database, such as client['memory']"
            check_handle(location, "Database", expected, asynchronous=asynchronous)
        self.asynchronous = asynchronous
        self._location = location

    def open(self) -> MongoDriver:
        database = self._own_database() if isinstance(self._location, str) else self._location
        return MongoDriver(database, asynchronous=self.asynchronous)

    def close(self, driver: MongoDriver) -> Steps[None]:
        if isinstance(self._location, str):
            yield from driver.call(driver.database.client.close)

    def _own_database(self) -> Any:
        options = re.split("[&;]", self._location.partition("?")[2].lower())
        given = {option.partition("=")[0] for option in options}
        timeouts: dict[str, Any] = {
            name: value
            for name, value in _TIMEOUTS.items()
            if given.isdisjoint({name.lower(), "timeoutms"})
        }
        client = AsyncMongoClient if self.asynchronous else MongoClient
        try:
            return client(self._location, connect=False, **timeouts).get_default_database()
        except OSError as error:
            cause = f"a TLS file that the MongoDB address names cannot be read: {error}"
            raise InputError(cause) from None
        except (PyMongoError, ValueError, TypeError) as error:
            kind = type(error).__name__
        raise InputError(f"{_ADDRESS_FORM} (the driver raised {kind})")


def check_handle(handle: object, kind: str, expected: str, *, asynchronous: bool) -> None:
    """Require a PyMongo or Motor object of class `kind`, and a sync one unless `asynchronous`."""
    # Compared by name, because Motor may not be installed.
    accepted = (kind, f"Async{kind}", f"AsyncIOMotor{kind}")
    names = [
        each.__name__
        for each in type(handle).__mro__
        if each.__module__.startswith(("pymongo.", "motor.")) and each.__name__ in accepted
    ]
    if not names:
        raise InputError(f"expected {expected}, got {type(handle).__name__}")
    if names[0] != kind and not asynchronous:
        raise InputError(
            f"an {names[0]} has to be awaited: give it to AsyncMemory, AsyncCollectionSearch or "
            f"ashard, or use a {kind.lower()} of pymongo.MongoClient"
        )
