import shutil
from pathlib import Path
from uuid import uuid4

import pytest

from tests.retrieval.service.support import served
from tests.servers import binaries
from tests.servers.fixtures import skipping_if_unavailable
from tests.toy_models import toy


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """A service that a file's tests share. Each has a `tenant` of its own."""
    with served(tmp_path_factory.mktemp("service") / "agent.db", toy("toy", 48)) as running:
        yield running


@pytest.fixture
def tenant():
    return uuid4().hex


@pytest.fixture
def admin(server, tenant):
    return server.client("brain_admin", tenant)


@pytest.fixture(scope="session")
def opa():
    with skipping_if_unavailable():
        return binaries.find("opa")


@pytest.fixture(scope="session")
def helm():
    with skipping_if_unavailable():
        return binaries.find("helm")


@pytest.fixture(scope="session")
def promtool():
    return _on_path("promtool")


@pytest.fixture(scope="session")
def chromium():
    return _on_path("chromium", "chromium-browser", "google-chrome")


def _on_path(*names):
    """For the programs that conda-forge lacks."""
    with skipping_if_unavailable():
        if found := next(filter(None, map(shutil.which, names)), None):
            return Path(found)
        raise binaries.BinaryUnavailableError(f"{names[0]} is not on PATH")
