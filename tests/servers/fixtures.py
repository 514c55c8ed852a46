"""A pytest plugin with servers that start on first use and last for the session.

Tests share them, so each should use a new or emptied database (see databases.py), and limit fail
points to its own client with `appName`. A test that kills a server starts its own.
"""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import TypeVar

import pytest

from retrieval.mongodb import shard
from tests import servers
from tests.servers.databases import empty_store

T = TypeVar("T")

SEARCH_URI_VARIABLE = "RECALLPLAN_TEST_SEARCH_URI"


@pytest.fixture(scope="session")
def mongod() -> Iterator[servers.Deployment]:
    """A standalone without search."""
    yield from _run(servers.standalone())


@pytest.fixture(scope="session")
def sharded_cluster() -> Iterator[servers.Deployment]:
    """Two shards without search."""
    yield from _run(servers.sharded_cluster())


@pytest.fixture(scope="session")
def sharded_search_cluster() -> Iterator[servers.Deployment]:
    """Two shards with the stand-in."""
    yield from _run(servers.sharded_cluster(search=True))


@pytest.fixture(scope="session")
def search_server() -> Iterator[servers.Deployment]:
    """A one-node replica set with the stand-in, or RECALLPLAN_TEST_SEARCH_URI without it."""
    if uri := os.environ.get(SEARCH_URI_VARIABLE):
        yield servers.Deployment(uri)
    else:
        yield from _run(servers.replica_set(nodes=1, search=True))


@pytest.fixture
def stand_in(search_server: servers.Deployment) -> Iterator[servers.StandIn]:
    """The controls of `search_server`, reset around the test. Skips on a real deployment."""
    if search_server.stand_in is None:
        pytest.skip(f"needs the mongot stand-in, but {SEARCH_URI_VARIABLE} is set")
    search_server.stand_in.reset()
    yield search_server.stand_in
    search_server.stand_in.reset()


@pytest.fixture(scope="session")
def standalone_store(mongod: servers.Deployment) -> str:
    """The address of a store that tests share. Each first clears it with `empty_store`."""
    return mongod.uri("shared")


@pytest.fixture(scope="session")
def replicated_store() -> Iterator[str]:
    """The address of a shared store on a one-node replica set, which has transactions."""
    yield from (deployment.uri("shared") for deployment in _run(servers.replica_set(nodes=1)))


@pytest.fixture(scope="session")
def sharded_store(sharded_cluster: servers.Deployment) -> str:
    """The address of a shared store that is sharded by tenant."""
    shard(address := sharded_cluster.uri("shared"))
    return address


@pytest.fixture(params=["standalone_store", "replicated_store", "sharded_store"])
def anywhere(request: pytest.FixtureRequest) -> str:
    """The address of an empty store, on each kind of deployment in turn."""
    return empty_store(request.getfixturevalue(request.param))


@contextmanager
def skipping_if_unavailable() -> Iterator[None]:
    try:
        yield
    except servers.BinaryUnavailableError as error:
        # In CI a skip would pass for a green run.
        if os.environ.get("CI"):
            raise
        pytest.skip(str(error))


def _run(deployment: AbstractContextManager[T]) -> Iterator[T]:
    with ExitStack() as stack:
        with skipping_if_unavailable():
            running = stack.enter_context(deployment)
        yield running
