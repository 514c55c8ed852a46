"""The fields of a record, declared once.

Checks, filters, the stores' columns, import and export, command options and tool arguments are all
derived from `RECORD_FIELDS`. Type checkers cannot read a table, so each name is also annotated in
`executors/records.py` and on `Row`; a test names any annotation that is missing.
"""

from enum import Enum, StrEnum, auto
from typing import NamedTuple

from planner.checks import MAX_NAME_LENGTH, check_name, check_text, refusal
from planner.errors import InputError

DEFAULT_KIND = "event"
MAX_TEXT_LENGTH = 1_000_000
MAX_LABEL_LENGTH = 10_000
MAX_METADATA_LENGTH = 256_000
MAX_KEYWORDS = 100
MAX_REPLACED = 1000
MAX_AUDIENCE = 1000


class Visibility(StrEnum):
    """Which of a tenant's viewers see a record. `planner.visibility` has the rule."""

    PUBLIC = "public"
    GROUP = "group"
    ROOM = "room"
    PRIVATE = "private"


PUBLIC = Visibility.PUBLIC.value  # the default, which is stored as no value


class FieldType(Enum):
    NAME = auto()  # a short identifier that a database index can hold
    LIST = auto()  # of distinct names; a filter tests each
    TEXT = auto()
    TIME = auto()
    OBJECT = auto()  # JSON; filters name the paths inside it


class FieldSpec(NamedTuple):
    name: str
    type: FieldType
    description: str  # shown in `--help` and to a model that calls the tools
    limit: int = MAX_NAME_LENGTH  # in characters for TEXT, and in items for LIST
    indexed: bool = False  # MongoDB's search indexes can filter on it
    cited: bool = False  # shown beside the record's text in a prompt
    synonyms: tuple[str, ...] = ()  # other column names that an import accepts, best first
    format: int = 1  # the version of the stored formats that brought it in
    choices: tuple[str, ...] = ()  # if there are any, no other value is allowed

    def check(self, value: object) -> str:
        """Check the value of a NAME or TEXT field."""
        if self.choices:
            if not isinstance(value, str) or value not in self.choices:
                raise refusal(self.name, f"one of {', '.join(self.choices)}", value)
            return self.choices[self.choices.index(value)]  # a plain str, even for an enum's member
        if self.type is FieldType.NAME:
            return check_name(self.name, value)
        return check_text(self.name, value, self.limit)

    def check_list(self, value: object) -> tuple[str, ...]:
        if not isinstance(value, list | tuple):
            raise refusal(self.name, "a list of strings", value)
        if len(value) > self.limit:
            raise InputError(f"{self.name} has {len(value):,} items; the limit is {self.limit:,}")
        return tuple(dict.fromkeys(check_name(f"each of {self.name}", each) for each in value))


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
VISIBILITY = FieldSpec(
    "visibility",
    FieldType.NAME,
    "Who sees it: public (the default), group, room or private.",
    format=2,
    choices=tuple(map(str, Visibility)),
)
AUDIENCE = FieldSpec(
    "audience",
    FieldType.LIST,
    "The groups or rooms that see it, if that is its visibility.",
    MAX_AUDIENCE,
    format=2,
)
OWNER = FieldSpec("owner", FieldType.NAME, "The viewer who wrote it.", cited=True, format=2)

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
    FieldSpec(
        "key_scope",
        FieldType.NAME,
        "Whose fact it is, if several people use the key. Other scopes are not superseded.",
        cited=True,
        format=2,
    ),
    VISIBILITY,
)
LABEL_NAMES = tuple(label.name for label in LABELS)

LISTS = (
    FieldSpec(
        "keywords",
        FieldType.LIST,
        "Words that a question may use and the text lacks, such as a category or a synonym.",
        MAX_KEYWORDS,
        format=2,
    ),
    FieldSpec(
        "replaces",
        FieldType.LIST,
        "Ids of the records that this one makes out of date. They stay, marked superseded.",
        MAX_REPLACED,
        format=2,
    ),
    AUDIENCE,
)
LIST_NAMES = tuple(each.name for each in LISTS)

EXPIRES = FieldSpec(
    "expires", FieldType.TIME, "When to forget it, in ISO 8601. Default: never.", format=2
)
TIME_NAMES = (TIME.name, EXPIRES.name)

RECORD_FIELDS = (ID, TEXT, TIME, *LABELS, *LISTS, EXPIRES, OWNER, METADATA)
WRITABLE_FIELDS = tuple(each for each in RECORD_FIELDS if each is not OWNER)
ACCESS_NAMES = ("visibility", "audience", "owner")  # together they decide who sees a record
# These are optional, and left out wherever they are unset. So a record that has none of them is
# stored, exported and shown just as in format 1.
ADDED_FIELDS = tuple(each.name for each in RECORD_FIELDS if each.format > 1)
