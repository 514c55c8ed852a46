"""The values of `--other-columns` and `--date-order`."""

from enum import StrEnum


class OtherColumns(StrEnum):
    """What to do with a column that maps to no record field."""

    METADATA = "metadata"
    IGNORE = "ignore"


class DateOrder(StrEnum):
    DAY_FIRST = "day-first"
    MONTH_FIRST = "month-first"
