"""Runs a plan and returns the evidence."""

from executors.cache import Cache
from executors.callback import aexecute, execute
from executors.errors import DeadlineError, ModelError, PassError, StoreError
from executors.records import Candidate, Record
from executors.response import CacheStatus, Coverage, Hit, Response
from planner.constraints import Reason

__all__ = [
    "Cache",
    "CacheStatus",
    "Candidate",
    "Coverage",
    "DeadlineError",
    "Hit",
    "ModelError",
    "PassError",
    "Reason",
    "Record",
    "Response",
    "StoreError",
    "aexecute",
    "execute",
]
