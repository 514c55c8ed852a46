"""What a reader is given, and what it yields."""

from collections import Counter
from typing import Any, NamedTuple

from retrieval.files.columns import ColumnMapping


class ReadContext(NamedTuple):
    """Shared by the readers of all the files in one import."""

    columns: ColumnMapping
    skipped: Counter[str]  # how many things were left out, by a description for the user
    # Stored records whose ids start with one of these are deleted, unless the import has them.
    replaced_prefixes: list[str]


class RawRecord(NamedTuple):
    """A record's fields as the file has them. They are checked, and the time parsed, later."""

    place: str  # such as "log.csv, line 7"
    fields: dict[str, Any]
    native: bool = False  # it is a line of JSON Lines that holds one record and nothing else
    id_fields: dict[str, Any] | None = None  # what a missing id is hashed from, if not all fields
