"""The fields of a record, declared once.

Checks, filters, the stores' columns, import and export, command options and tool arguments are all
derived from `RECORD_FIELDS`. Type checkers cannot read a table, so each name is also annotated in
`executors/records.py` and on `Row`; a test names any annotation that is missing.
"""

from enum import Enum, auto
from typing import NamedTuple

from planner.checks import MAX_NAME_LENGTH, check_name, check_text

DEFAULT_KIND = "event"
MAX_TEXT_LENGTH = 1_000_000
MAX_LABEL_LENGTH = 10_000
MAX_METADATA_LENGTH = 256_000


class FieldType(Enum):
    NAME = auto()  # a short identifier that a database index can hold
    TEXT = auto()
    TIME = auto()
    OBJECT = auto()  # JSON; filters name the paths inside it


class FieldSpec(NamedTuple):
    name: str
    type: FieldType
    description: str  # shown in `--help` and to a model that calls the tools
    limit: int = MAX_NAME_LENGTH  # in characters, for TEXT
    indexed: bool = False  # MongoDB's search indexes can filter on it
    cited: bool = False  # shown beside the record's text in a prompt
    synonyms: tuple[str, ...] = ()  # other column names that an import accepts, best first

    def check(self, value: object) -> str:
        """Check the value of a NAME or TEXT field."""
        if self.type is FieldType.NAME:
            return check_name(self.name, value)
        return check_text(self.name, value, self.limit)


ID = FieldSpec("id", FieldType.NAME, "Replaces the record with this id.")
TEXT = FieldSpec(
    "text",
    FieldType.TEXT,
    "What to remember, clear without this chat.",
    limit=MAX_TEXT_LENGTH,
    synonyms=("content", "message", "body", "parts"),
)
TIME = FieldSpec(
    "time",
    FieldType.TIME,
    "When it happened, in ISO 8601. Default: now.",
    cited=True,
    synonyms=("timestamp", "datetime", "createdat", "createtime", "ts", "date"),
)
METADATA = FieldSpec("metadata", FieldType.OBJECT, "Other fields to filter on.")

# The strings that a caller may attach to a record. A new field goes at the end.
LABELS = (
    FieldSpec(
        "actor",
        FieldType.NAME,
        "Who said or did it.",
        indexed=True,
        cited=True,
        synonyms=("author", "speaker", "sender", "role"),
    ),
    FieldSpec(
        "thread",
        FieldType.NAME,
        "The conversation that it belongs to.",
        indexed=True,
        synonyms=("threadid", "conversationid", "sessionid"),
    ),
    FieldSpec("title", FieldType.TEXT, "A short heading.", MAX_LABEL_LENGTH, cited=True),
    FieldSpec(
        "kind",
        FieldType.NAME,
        f"{DEFAULT_KIND} (the default), fact, document, or a word of your own.",
        indexed=True,
    ),
    FieldSpec(
        "key",
        FieldType.NAME,
        "A name such as home-city. The latest record with it supersedes the rest.",
        indexed=True,
        cited=True,
    ),
    FieldSpec(
        "source", FieldType.TEXT, "Where it came from, to cite.", MAX_LABEL_LENGTH, cited=True
    ),
)
LABEL_NAMES = tuple(label.name for label in LABELS)

RECORD_FIELDS = (ID, TEXT, TIME, *LABELS, METADATA)
