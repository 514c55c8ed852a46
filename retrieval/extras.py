"""Imports the packages of an extra, or says how to install them."""

import importlib
from types import ModuleType

from planner.errors import RecallplanError


class MissingExtraError(RecallplanError, ImportError):
    """Also an ImportError, which is what a caller who probes for an extra catches."""


def require(module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        # One that is there, but too old or broken, is better described by its own error.
        is_absent = isinstance(error, ModuleNotFoundError) and error.name == module
        absent = f"{module.replace('_', '-')} is not installed"
        cause = absent if is_absent else f"cannot import {module} ({error})"
        raise MissingExtraError(f"{cause}: pip install 'recallplan[{extra}]'") from error


def lacking(module: str, extra: str) -> str | None:
    """For work that goes on without `module`: what to tell the user, or None if it is there."""
    try:
        require(module, extra)
    except MissingExtraError as error:
        return str(error)
    return None
