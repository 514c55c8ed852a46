"""The classes into which questions are sorted."""

from enum import StrEnum


class QuestionClass(StrEnum):
    """Between classes that fire equally strongly, the earlier one here is the main one."""

    AGGREGATION = "aggregation"
    COMPARISON = "comparison"
    MULTI_HOP = "multi_hop"
    TEMPORAL = "temporal"
    FAMILY = "family"
    SCOPED = "scoped"
    DIRECT = "direct"
