from datetime import UTC, datetime, timedelta

import pytest

from retrieval import Memory
from tests.models import MODEL

NOW = datetime(2026, 3, 11, 15, tzinfo=UTC)


@pytest.fixture
def remembering():
    """Makes a memory of records, or of texts. Without times, they are a day apart, in order."""
    with Memory(":memory:", embedder=MODEL, clock=lambda: NOW) as memory:

        def remember(*records):
            for age, record in enumerate(reversed(records), 1):
                fields = {"text": record} if isinstance(record, str) else record
                memory.add(**{"time": NOW - timedelta(days=age)} | fields)
            return memory

        yield remember
