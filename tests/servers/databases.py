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


def empty_store(address: str) -> str:
    """Make a store as good as new, in far less time than it takes to create and shard one."""
    with MongoClient(address) as client:
        database = client.get_default_database()
        for name in database.list_collection_names():
            database[name].delete_many({"_id": {"$ne": "format"}})
    return address
