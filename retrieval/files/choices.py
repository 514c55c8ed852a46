"""What a user can say about a file. The command line needs these without loading any reader."""

from enum import StrEnum


class Format(StrEnum):
    JSONL = "jsonl"
    JSON = "json"
    CSV = "csv"
    TSV = "tsv"
    MARKDOWN = "markdown"


class Others(StrEnum):
    """What becomes of a column that gives no field."""

    METADATA = "metadata"
    IGNORE = "ignore"


class DateOrder(StrEnum):
    DAY_FIRST = "day-first"
    MONTH_FIRST = "month-first"
