"""What identifies a recorded call of a model."""

from collections.abc import Mapping
from operator import itemgetter
from typing import Any

from xxhash import xxh3_64_hexdigest

CALL_COLUMNS = ("engine", "signature_id", "persona_hash", "representation_hash", "context_hash")
_identity = itemgetter(*CALL_COLUMNS)


def call_digest(call: Mapping[str, Any]) -> str:
    """The value by which the stores index the call. It is part of the stored format.

    It is short, to keep the index small, so compare the columns of a row that it finds.
    """
    return xxh3_64_hexdigest("\0".join(_identity(call)).encode())
