"""Runs each test in this folder on every store."""

from contextlib import ExitStack, contextmanager
from functools import partial

import pytest

from retrieval import Memory
from tests.conformance.drivers import Awaiting, background_loop
from tests.models import MODEL


@contextmanager
def sqlite(request):
    yield partial(Memory, request.getfixturevalue("tmp_path") / "memory.db")


@contextmanager
def sqlite_async(request):
    with background_loop() as wait:
        yield partial(Awaiting.open, wait, request.getfixturevalue("tmp_path") / "memory.db")


STORES = [sqlite, sqlite_async]


@pytest.fixture(params=STORES, ids=lambda store: store.__name__)
def connect(request):
    """Opens a new client, with `Memory`'s options, on one store that starts empty."""
    with ExitStack() as stack:
        open_memory = stack.enter_context(request.param(request))

        def connect(**options):
            memory = open_memory(**{"embedder": MODEL, **options})
            stack.callback(memory.close)
            return memory

        yield connect


@pytest.fixture
def memory(connect):
    return connect()


@pytest.fixture
def text_only(connect):
    return connect(embedder=None)
