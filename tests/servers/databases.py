"""Databases for tests that share a server."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager

from pymongo import MongoClient

from tests.servers.deployments import Deployment


@contextmanager
def new_database(deployment: Deployment) -> Iterator[str]:
    """Yield the address of a database that nothing else uses, and drop it afterwards."""
    address = deployment.uri(f"recallplan_test_{secrets.token_hex(4)}")
    try:
        yield address
    finally:
        with MongoClient(address) as client:
            client.drop_database(client.get_default_database())


@contextmanager
def blank_database(deployment: Deployment) -> Iterator[str]:
    """Yield the address of a database with search nodes, and no documents or search indexes.

    With the stand-in, tests reuse the store's collections, whose indexes are slow to create.
    A real deployment drops search indexes only eventually, so there each test gets a new database.
    """
    if deployment.stand_in is None:
        with new_database(deployment) as address:
            yield address
        return
    address = deployment.uri("shared")
    with MongoClient(address) as client:
        database = client.get_default_database()
        for name in database.list_collection_names():
            if name.startswith("recallplan_"):
                database[name].delete_many({})
            else:
                database.drop_collection(name)
    deployment.stand_in.drop_indexes(database.name)
    yield address


def empty_store(address: str) -> str:
    """Remove all but a store's format marker, which is far quicker than creating a store."""
    with MongoClient(address) as client:
        database = client.get_default_database()
        for name in database.list_collection_names():
            database[name].delete_many({"_id": {"$ne": "format"}})
    return address
