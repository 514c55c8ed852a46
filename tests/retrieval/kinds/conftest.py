"""The kinds use only records and state, so one store of each sort and both drivers will do."""

import pytest

from tests.conformance import conftest as stores
from tests.conformance.conftest import memory, text_only  # noqa: F401


@pytest.fixture(
    params=[stores.sqlite, stores.sqlite_async, stores.mongodb], ids=lambda store: store.__name__
)
def connect(request):
    yield from stores.connections(request)
