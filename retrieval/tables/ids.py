"""Ids that a type checker tells apart. At run time they are strings."""

import secrets
from typing import NewType

from retrieval.grammar.spelling import assert_lower_snake, to_lower_snake

RunId = NewType("RunId", str)
AgentId = NewType("AgentId", str)
TokenId = NewType("TokenId", str)
VenueId = NewType("VenueId", str)
SignatureId = NewType("SignatureId", str)


def make_run_id(prefix: str = "run") -> RunId:
    """The prefix in lower_snake, `_` and six random hex digits, such as `run_3fa85f`."""
    words = to_lower_snake(prefix)
    assert_lower_snake(words or prefix, "prefix")
    return RunId(f"{words}_{secrets.token_hex(3)}")
