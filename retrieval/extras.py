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
        raise MissingExtraError(
            f"cannot import {module} ({error}): pip install 'recallplan[{extra}]'"
        ) from error
