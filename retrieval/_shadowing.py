"""Detects a user's module that shadows the `planner` or `executors` package."""

import sys
from importlib.util import find_spec
from pathlib import Path


def refuse_shadowed_packages() -> None:
    """Raise a plain ImportError, without running the user's file."""
    installed_in = Path(__file__).resolve().parent.parent
    for name in ("planner", "executors"):
        if name in sys.modules:
            origin = getattr(sys.modules[name], "__file__", None)
        else:
            origin = getattr(find_spec(name), "origin", None)
        if origin and Path(origin).resolve().parent != (installed_in / name).resolve():
            raise ImportError(
                f"{origin} shadows the {name!r} package that recallplan needs. "
                "Rename it, or move it into a package of your own.",
                name=name,
                path=origin,
            )
