from contextlib import ExitStack

import pytest
from pymongo import MongoClient

from retrieval import Memory
from tests.executors.stores.mongo.support import WORDS, Commands
from tests.servers.databases import blank_database, empty_store, new_database


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def standalone(standalone_store):
    """The address of an empty store without transactions."""
    return empty_store(standalone_store)


@pytest.fixture
def replicated(replicated_store):
    """The address of an empty store with transactions."""
    return empty_store(replicated_store)


@pytest.fixture(params=["standalone", "replicated"])
def address(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def blank(mongod):
    """The address of a database with no collections."""
    with new_database(mongod) as address:
        yield address


@pytest.fixture
def searchable(search_server):
    """The address of a database with search nodes, and no documents or search indexes."""
    with blank_database(search_server) as address:
        yield address


@pytest.fixture
def open_memory(stack):
    def open_memory(store, **options):
        return stack.enter_context(Memory(store, **{"embedder": WORDS, "cache": False, **options}))

    return open_memory


@pytest.fixture
def commands():
    return Commands()


@pytest.fixture
def database_at(stack, commands):
    """Opens a database through a client that `commands` listens to."""

    def database_at(address, **options):
        client = MongoClient(address, event_listeners=[commands], **options)
        return stack.enter_context(client).get_default_database()

    return database_at
