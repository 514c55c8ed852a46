"""Turns a question into a plan. Pure: no I/O, clock, model or randomness."""

from planner.build import plan
from planner.catalog import Catalog, PassKind
from planner.classes import QuestionClass
from planner.errors import InputError, RecallplanError
from planner.filters import Filter
from planner.plans import Pass, Plan
from planner.request import Mode, Request
from planner.settings import Settings

__all__ = [
    "Catalog",
    "Filter",
    "InputError",
    "Mode",
    "Pass",
    "PassKind",
    "Plan",
    "QuestionClass",
    "RecallplanError",
    "Request",
    "Settings",
    "plan",
]
