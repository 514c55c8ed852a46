"""The store's collections and indexes: creating, recognising and sharding them."""

from pymongo import IndexModel

from executors.drivers.steps import Steps
from executors.errors import StoreError
from executors.stores.mongo.driver import MongoDriver

FORMAT_VERSION = 2

SETTINGS = "recallplan_settings"
TENANTS = "recallplan_tenants"
RECORDS = "recallplan_records"
PASSAGES = "recallplan_passages"
STATE = "recallplan_state"
ROWS = "recallplan_rows"

# Writes hint one of these. Every index starts with the tenant, so the server would try them all.
PRIMARY_INDEX = "_id_"
ID_INDEX = "by_id"

_FORMAT = {"_id": "format", "application": "recallplan"}
_SHARD_KEYS = {TENANTS: "_id", **dict.fromkeys((RECORDS, PASSAGES, STATE, ROWS), "tenant")}


def _index(name: str, *fields: str, sparse: bool = False) -> IndexModel:
    options = {"partialFilterExpression": {fields[0]: {"$exists": True}}} if sparse else {}
    return IndexModel(["tenant", *fields], name=name, **options)


_INDEXES = {
    RECORDS: [
        _index(ID_INDEX, "id"),
        _index("by_time", "time", "position"),
        _index("by_thread", "thread", "time", "position", sparse=True),
        _index("by_key", "key", "time", "position", sparse=True),
        _index("by_title", "title_key", sparse=True),
        _index("by_term", "vocabulary"),
        _index("by_replaced", "replaces", sparse=True),
        _index("by_expiry", "expires", sparse=True),
        _index("by_access", "visibility", "audience", "owner"),
        _index("by_tag", "tags", sparse=True),
        # Its later fields let a tenant be summarised without reading one document.
        _index(
            "by_sequence", "sequence", "passages", "length", "size", "actor", "thread", "title_key"
        ),
    ],
    PASSAGES: [_index(ID_INDEX, "id"), _index("by_sequence", "sequence", sparse=True)],
    STATE: [_index("by_namespace", "namespace"), _index("by_copier", "copiers", sparse=True)],
    ROWS: [
        _index("by_place", "table", "run", "place"),
        _index("by_record", "record", sparse=True),
        _index("by_lookup", "lookup", "run", "place", sparse=True),
        _index("by_key", "key", sparse=True),
        _index("by_waiting", "waiting", sparse=True),
    ],
    TENANTS: [],
}


def prepare(driver: MongoDriver) -> Steps[int]:
    """Create the store or check its format, which it returns. An existing one is only read."""
    settings = driver.collection(SETTINGS)
    if (marker := (yield from settings.find_one(_FORMAT))) is None:
        taken = yield from _taken_name(driver)
        if taken is None:
            yield from _create(driver)
        # Another process may have just created the store: it writes the marker before any data.
        if (marker := (yield from settings.find_one(_FORMAT))) is None:
            raise StoreError(
                f"{driver.database.name}.{taken} is not part of a recallplan store: "
                "use another database. Nothing was changed"
            )
    if marker["version"] > FORMAT_VERSION:
        raise StoreError(
            f"the store in {driver.database.name} has format {marker['version']}, and this release "
            f"reads up to {FORMAT_VERSION}: upgrade recallplan. Nothing was changed"
        )
    return int(marker["version"])


def raise_format(driver: MongoDriver) -> Steps[None]:
    raised = {"$max": {"version": FORMAT_VERSION}}
    yield from driver.collection(SETTINGS).update_one(_FORMAT, raised)


def shard(driver: MongoDriver) -> Steps[None]:
    """Spread tenants over the shards. Repeating it changes nothing."""
    admin = driver.database.client.admin
    if (yield from driver.call(admin.command, "hello")).get("msg") != "isdbgrid":
        raise StoreError("this is not a sharded cluster: connect to its mongos")
    yield from prepare(driver)
    for name, field in _SHARD_KEYS.items():
        yield from driver.collection(name).create_index([(field, "hashed")])
        namespace = f"{driver.database.name}.{name}"
        yield from driver.call(admin.command, "shardCollection", namespace, key={field: "hashed"})


def _taken_name(driver: MongoDriver) -> Steps[str | None]:
    """A collection with one of our names that has documents, or options such as a collation."""
    ours = {"name": {"$in": [SETTINGS, *_INDEXES]}}
    for found in (yield from driver.read(driver.database.list_collections, filter=ours)):
        if found["options"] or (yield from driver.collection(found["name"]).find_one({}, ["_id"])):
            return str(found["name"])
    return None


def create_indexes(driver: MongoDriver, **options: object) -> Steps[None]:
    for name, indexes in _INDEXES.items():
        # Asking for the default `_id` index creates a collection that has no other index.
        yield from driver.collection(name).create_indexes(indexes or [IndexModel("_id")], **options)


def _create(driver: MongoDriver) -> Steps[None]:
    yield from create_indexes(driver)
    # The marker is written last, so that after a crash the next client finishes the creation.
    marker = {"$setOnInsert": _FORMAT | {"version": FORMAT_VERSION}}
    yield from driver.collection(SETTINGS).update_one({"_id": _FORMAT["_id"]}, marker, upsert=True)
