"""Records as the peers get them."""

from collections.abc import Iterable, Mapping
from typing import Any

Record = Mapping[str, Any]  # `Memory.add`'s arguments, with an id and a vector
Tenants = Mapping[str, Iterable[Record]]


def spoken(record: Record) -> str:
    """The peers do not rank by an actor field, so their words include the speaker."""
    return f"{record['actor']}: {record['text']}"
