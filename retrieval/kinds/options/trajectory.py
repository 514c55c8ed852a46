"""One run of a skill, and how it compares with the options that are known. Pure."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from executors.stores.rows import Row
from planner.checks import check_flag, check_text, refusal
from planner.errors import InputError
from retrieval.kinds.checks import check_number
from retrieval.kinds.options import rules
from retrieval.kinds.options.checks import check_id, check_payload
from retrieval.kinds.options.settings import OptionSettings
from retrieval.kinds.options.states import OptionState, StateLike, similarity
from retrieval.kinds.options.stored import StoredOption


@dataclass(frozen=True, kw_only=True)
class Trajectory:
    """The reward of each step, with either the id of the option taken or the skill's details.

    Without `success`, it succeeded if its return exceeds the settings' `reward_threshold`.
    """

    rewards: Sequence[float]
    success: bool | None = None
    option_id: str | None = None
    description: str | None = None
    payload: bytes | None = None
    start_state: StateLike | None = None
    final_state: StateLike | None = None

    def __post_init__(self) -> None:
        if isinstance(self.rewards, bytes | Mapping) or not isinstance(self.rewards, Iterable):
            raise refusal("rewards", "a list of numbers", self.rewards)
        rewards = tuple(check_number("each reward", each) for each in self.rewards)
        if not rewards:
            raise InputError("a trajectory needs at least one reward")
        object.__setattr__(self, "rewards", rewards)
        if self.success is not None:
            check_flag("success", self.success)
        account = (self.description, self.payload, self.start_state, self.final_state)
        if (self.option_id is None) == all(each is None for each in account):
            raise InputError(
                "a trajectory needs either an option_id, or a description and a payload "
                "with any states"
            )
        if self.option_id is not None:
            check_id(self.option_id)
        else:
            check_text("description", self.description)
            check_payload(self.payload)
            OptionState.of("start_state", self.start_state)
            OptionState.of("final_state", self.final_state)


class RunResult(NamedTuple):
    reward: float
    success: bool


def outcome_of(trajectory: Trajectory, settings: OptionSettings) -> RunResult:
    reward = check_number("the return", rules.discounted(trajectory.rewards, settings.gamma))
    given = trajectory.success
    return RunResult(reward, reward > settings.reward_threshold if given is None else given)


def recognised(
    seen: StoredOption, known: Sequence[StoredOption], settings: OptionSettings
) -> StoredOption | None:
    """The known option with the same payload and matching states, if there is one."""
    same = [
        each
        for each in known
        if each.payload == seen.payload and _state_similarity(seen, each) >= settings.same_state
    ]
    return max(same, key=lambda each: _skill_similarity(seen, each), default=None)


def novelty(seen: StoredOption, known: Sequence[StoredOption]) -> float:
    return 1 - max((_skill_similarity(seen, each) for each in known), default=0.0)


def _skill_similarity(one: StoredOption, other: StoredOption) -> float:
    """Two skills are as alike as the least alike of their descriptions and states."""
    return min(
        similarity(_description(one.row), _description(other.row)), _state_similarity(one, other)
    )


def _state_similarity(one: StoredOption, other: StoredOption) -> float:
    pairs = ((one.start, other.start), (one.final, other.final))
    return min((similarity(ours, theirs) for ours, theirs in pairs if ours and theirs), default=1.0)


def _description(row: Row) -> OptionState:
    passages = row.matrix()
    return OptionState(row.text, None if passages is None else passages.sum(axis=0))
