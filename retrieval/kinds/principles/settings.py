"""The levels of wording, and the settings of principles."""

from dataclasses import dataclass
from typing import Literal, get_args

from planner.checks import refusal
from planner.errors import InputError
from retrieval.backend.kind import KindSettings
from retrieval.kinds.checks import Count, Share

Level = Literal["L1", "L2", "L3"]  # a name, a sentence, the reasoning
LEVELS: tuple[Level, ...] = get_args(Level)


def check_level(name: str, value: Level) -> Level:
    if value not in LEVELS:
        raise refusal(name, "'L1', 'L2' or 'L3'", value)
    return value


@dataclass(frozen=True, kw_only=True)
class PrincipleSettings(KindSettings):
    """Pass in `Memory(kind_settings=[...])`."""

    # The least weight in each band
    bound_weight: Share = 0.95
    core_value_weight: Share = 0.7
    preference_weight: Share = 0.4
    # Tokens of wording at each level
    l1_tokens: Count = 10
    l2_tokens: Count = 50
    l3_tokens: Count = 200
    context_level: Level = "L2"  # of `Memory.context`, and of `introspect` if it is given none
    min_similarity: Share = 0.2  # the cosine from which a fact is relevant with no word in common

    def __post_init__(self) -> None:
        super().__post_init__()
        check_level("context_level", self.context_level)
        if not self.preference_weight <= self.core_value_weight <= self.bound_weight:
            raise InputError("preference_weight, core_value_weight and bound_weight must not fall")

    def tokens(self, level: Level) -> int:
        return {"L1": self.l1_tokens, "L2": self.l2_tokens, "L3": self.l3_tokens}[level]
