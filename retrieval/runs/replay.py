"""What identifies a recorded call of a model."""

from collections.abc import Mapping
from typing import Any

from retrieval.tables import hash_row

CALL_COLUMNS = ("engine", "signature_id", "persona_hash", "representation_hash", "context_hash")


def call_digest(call: Mapping[str, Any]) -> str:
    """The value by which the stores index the call. It is part of the stored format."""
    return hash_row([call[name] for name in CALL_COLUMNS])
