"""Runs the library's internal steps, and says where the service keeps its own state."""

from typing import TypeVar

from executors.drivers.steps import Steps, arun
from executors.stores.commits import tracking_commits
from retrieval.backend.tenant_store import INTERNAL_TENANT

T = TypeVar("T")

# The outbox and the receipts are apart from the keys: on MongoDB, a write to a tenant's state makes
# those who are reading it start again.
WORK_TENANT = INTERNAL_TENANT * 2


async def perform(steps: Steps[T]) -> T:
    """As `AsyncMemory` runs its own methods."""
    return await arun(tracking_commits(steps))
