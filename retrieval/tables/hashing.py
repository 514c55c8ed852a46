"""Canonical JSON, and hashes of it that are the same in every process."""

import hashlib
import json
from collections.abc import Mapping

from pydantic import BaseModel

from retrieval.grammar.errors import SchemaError


def _plain(value: object) -> object:
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json")
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"JSON has no {type(value).__name__}")


_ENCODER = json.JSONEncoder(
    sort_keys=True, separators=(",", ":"), ensure_ascii=False, allow_nan=False, default=_plain
)


def json_dumps_canonical(value: object) -> str:
    """JSON with sorted keys, no spaces and no ASCII escapes. Models count as their fields."""
    try:
        text = _ENCODER.encode(value)
        text.encode()  # refuses half a character
    except (TypeError, ValueError, RecursionError) as error:
        raise SchemaError(f"the value cannot be written as JSON: {error}") from None
    return text


def hash_row(row: object) -> str:
    """The SHA-256 of a row's canonical JSON, in hex."""
    return hashlib.sha256(json_dumps_canonical(row).encode()).hexdigest()


def hash_context(context: object) -> str:
    """The same hash, of what an agent was shown: for `context_hash`."""
    return hash_row(context)


def hash_state(state: object) -> str:
    """The same hash, of an agent's state: for `persona_hash` and `representation_hash`."""
    return hash_row(state)
