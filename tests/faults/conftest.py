import pytest

from tests.conformance import conftest as stores
from tests.conformance.conftest import text_only  # noqa: F401
from tests.servers.databases import empty_store


@pytest.fixture(params=[stores.sqlite, stores.mongodb], ids=lambda store: store.__name__)
def connect(request):
    yield from stores.connections(request)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "memory.db"


@pytest.fixture(params=["sqlite", "mongodb"])
def store(request, path):
    """Where an empty store is, for another process or an `AsyncMemory` to open."""
    if request.param == "sqlite":
        return str(path)
    name = "standalone_store" if request.param == "mongodb" else "replicated_store"
    return empty_store(request.getfixturevalue(name))
