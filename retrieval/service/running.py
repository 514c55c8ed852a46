"""Runs the library's internal steps, and says where the service keeps its own state."""

from typing import TypeVar

from executors.drivers.steps import Steps, arun
from executors.stores.commits import tracking_commits

T = TypeVar("T")

# Like the keys' own, these blank names can be no caller's. Each has a tenant to itself, because on
# MongoDB the writers of one tenant's state take turns, and make its readers start again.
OUTBOX_TENANT = "  "
RECEIPTS_TENANT = "   "


async def perform(steps: Steps[T]) -> T:
    """As `AsyncMemory` runs its own methods."""
    return await arun(tracking_commits(steps))
