"""Copies of one mongod's collections, read again only after they change."""

from collections.abc import Callable
from typing import NamedTuple

import pymongo
from bson import Binary, Timestamp

from tests.servers.mongot.snapshot import Snapshot
from tests.servers.mongot.values import CODEC


class Source(NamedTuple):
    """A collection. One that is dropped and created again has a new UUID."""

    database: str
    name: str
    uuid: Binary


class Mirror:
    """Checks for changes on demand, where a change stream would trail acknowledged writes."""

    def __init__(self, address: str) -> None:
        self._client = pymongo.MongoClient(
            address,
            directConnection=True,
            appname="mongot-stand-in",
            datetime_conversion=CODEC.datetime_conversion,
        )
        self._snapshots: dict[Binary, Snapshot] = {}
        self._hashes: dict[Binary, str | None] = {}
        self._oplog_position = Timestamp(0, 0)
        replicated = "replication" in self._client.admin.command("getCmdLineOpts")["parsed"]
        self._discard_outdated: Callable[[Source], None] = (
            self._discard_by_oplog if replicated else self._discard_by_hash
        )

    def current(self, source: Source) -> Snapshot:
        """Return the collection with every write that was acknowledged before the call."""
        # Checking before reading means that a write in between is noticed next time.
        self._discard_outdated(source)
        if source.uuid not in self._snapshots:
            database = self._client[source.database]
            exists = database.list_collection_names(filter={"info.uuid": source.uuid})
            documents = list(database[exists[0]].find()) if exists else []
            self._snapshots[source.uuid] = Snapshot(documents)
        return self._snapshots[source.uuid]

    def close(self) -> None:
        # The driver would wait 30 s to end its sessions on a mongod that is already gone.
        with pymongo.timeout(0.01):
            self._client.close()

    def _discard_by_oplog(self, _: Source) -> None:
        entries = list(
            self._client.local["oplog.rs"].find(
                {"ts": {"$gte": self._oplog_position}},
                ["ts", "ui", "o.applyOps.ui", "o.commitTransaction"],
            )
        )
        if entries[0]["ts"] != self._oplog_position:  # truncated, or rolled back
            self._snapshots.clear()
        for entry in entries[1:]:
            details = entry.get("o", {})
            if "commitTransaction" in details:  # across shards; it names no collection
                self._snapshots.clear()
            for write in [entry, *details.get("applyOps", [])]:
                self._snapshots.pop(write.get("ui"), None)
        self._oplog_position = entries[-1]["ts"]

    def _discard_by_hash(self, source: Source) -> None:
        """A standalone has no oplog. Hashing takes time in proportion to the collection."""
        reply = self._client[source.database].command("dbHash", collections=[source.name])
        digest = reply["collections"].get(source.name)
        if digest != self._hashes.get(source.uuid):
            self._snapshots.pop(source.uuid, None)
        self._hashes[source.uuid] = digest
