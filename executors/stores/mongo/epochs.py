"""Keeps the vectors of a model that has been replaced out of the store.

Every write updates its tenant's head, so it can insist on an epoch for nothing. A change of model
first marks the store and then gives each head a new epoch. So a writer that has found a head, and
after that its own generation, is safe for as long as the head keeps that epoch.
"""

import secrets
import threading
from collections.abc import Callable
from typing import TypeVar

from cachetools import LRUCache
from pymongo import UpdateOne

from executors.drivers.steps import Deadline, Steps
from executors.stores.base import ModelChangedError, generation_of
from executors.stores.mongo.driver import Document, Driver
from executors.stores.mongo.identity import read_identity
from executors.stores.mongo.journal import EpochMovedError, Journal
from executors.stores.mongo.schema import TENANTS

T = TypeVar("T")

# How long a write without a transaction is waited for. Its writer may have died.
PENDING_WAIT_SECONDS = 30.0

_POLL_SECONDS = 0.05
_TENANTS_KEPT = 16_384


class Epochs:
    def __init__(self, driver: Driver, journal: Journal) -> None:
        self._driver, self._journal = driver, journal
        self._checked: LRUCache[tuple[str, str], str] = LRUCache(_TENANTS_KEPT)
        self._lock = threading.Lock()

    def within(self, tenant: str, generation: str, write: Callable[[str], Steps[T]]) -> Steps[T]:
        """Run `write` with an epoch of the tenant that lies within `generation`."""
        with self._lock:
            epoch = self._checked.get((tenant, generation))
        while True:
            if epoch is None:
                epoch = yield from self._journal.epoch(tenant)
                if not (yield from self.is_current(generation)):
                    raise ModelChangedError
                with self._lock:
                    self._checked[tenant, generation] = epoch
            try:
                return (yield from write(epoch))
            except EpochMovedError:
                epoch = None

    def is_current(self, generation: str) -> Steps[bool]:
        return generation_of((yield from read_identity(self._driver))) == generation

    def renew(self, tenants: Document) -> Steps[None]:
        """One by one, because an update of many can miss a head that is changing shards."""
        heads = self._driver.collection(TENANTS)
        if found := (yield from self._driver.read(heads.find, tenants, ["_id"])):
            renewal = {"$set": {"epoch": secrets.token_hex(8)}}
            updates = [UpdateOne(head, renewal) for head in found]
            yield from self._driver.call(heads.bulk_write, updates)

    def await_pending(self) -> Steps[None]:
        """Wait for the writes that are pending now, and young enough to be under way."""
        patience = Deadline(PENDING_WAIT_SECONDS)
        awaited = yield from self._under_way()
        while awaited and patience.remaining:
            yield from self._driver.sleep(_POLL_SECONDS)
            awaited &= yield from self._under_way()

    def _under_way(self) -> Steps[set[str]]:
        recently = {"$subtract": ["$$NOW", int(PENDING_WAIT_SECONDS * 1000)]}
        pipeline: list[Document] = [
            {"$project": {"write": {"$objectToArray": "$pending"}}},
            {"$unwind": "$write"},
            {"$match": {"$expr": {"$gt": ["$write.v.since", recently]}}},
            {"$project": {"token": "$write.k"}},
        ]
        found = yield from self._driver.aggregate(self._driver.collection(TENANTS), pipeline)
        return {each["token"] for each in found}
