"""The optional packages of the `eval` extra."""

import importlib


def lacking(package: str) -> str | None:
    """What to tell the user if `package` cannot be imported, or else None."""
    try:
        importlib.import_module(package.replace("-", "_"))
    except ImportError:
        return f"{package} is not installed: pip install 'recallplan[eval]'"
    return None
