"""Validates an option's id and payload."""

from planner.checks import check_name, refusal
from planner.errors import InputError
from retrieval.backend.kind import Reserved

OPTION = Reserved("option")

# Even with every character escaped, a payload leaves room for the states in a record's metadata.
MAX_PAYLOAD_LENGTH = 100_000


def check_id(value: object) -> str:
    """An option's id. The id of its record, which has a prefix, is accepted too."""
    id = check_name("id", value).removeprefix(OPTION.prefix)
    if id.startswith(OPTION.prefix):
        raise refusal("id", f"free of a second {OPTION.prefix!r}", value)
    return check_name("id", id)


def check_payload(value: object) -> bytes:
    if not isinstance(value, bytes | bytearray | memoryview):
        raise refusal("payload", "bytes", value)
    if len(payload := bytes(value)) > MAX_PAYLOAD_LENGTH:
        raise InputError(f"payload has {len(payload):,} bytes; the limit is {MAX_PAYLOAD_LENGTH:,}")
    return payload
