"""Credits a trajectory to the option that it used, or creates an option from it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import partial

from executors.drivers.steps import Steps, call
from executors.stores.rows import Row
from planner.checks import check_flag, check_text, refusal
from planner.errors import InputError
from retrieval.embedding.models import Reads
from retrieval.kinds.checks import check_number
from retrieval.kinds.options import rules
from retrieval.kinds.options.lease import leased
from retrieval.kinds.options.repository import OptionRepository
from retrieval.kinds.options.settings import OptionSettings
from retrieval.kinds.options.states import OptionState, StateLike, similarity
from retrieval.kinds.options.stored import (
    Fields,
    StoredOption,
    check_id,
    check_payload,
    renewal_fields,
)
from retrieval.kinds.vectors import matrix_of
from retrieval.operations import NotFoundError
from retrieval.writing.drafts import new_id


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
        details = (self.description, self.payload, self.start_state, self.final_state)
        if (self.option_id is None) == all(each is None for each in details):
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


def observe(
    repository: OptionRepository, trajectory: Trajectory, settings: OptionSettings
) -> Steps[StoredOption | None]:
    if not isinstance(trajectory, Trajectory):
        raise refusal("trajectory", "a Trajectory", trajectory)
    discounted = sum(each * settings.gamma**step for step, each in enumerate(trajectory.rewards))
    reward = check_number("the return", discounted)
    rewarding = reward > settings.reward_threshold
    success = rewarding if trajectory.success is None else trajectory.success
    now = repository.backend.now()

    def credit(old: StoredOption) -> Fields:
        outcomes = rules.learnt(old.outcomes, reward, success, settings.alpha)
        return {"outcomes": asdict(outcomes), **renewal_fields(old, now)}

    if trajectory.description is None:
        return (yield from repository.edit(check_id(trajectory.option_id), credit))

    fields = yield from repository.fields(vars(trajectory))
    fields["outcomes"] = asdict(rules.learnt(None, reward, success, settings.alpha))
    seen = yield from repository.draft(new_id(), trajectory.description, fields)

    def match() -> Steps[StoredOption | None]:
        """The option to credit: a known one, or `seen` if that is worth keeping."""
        known = yield from repository.comparable()
        reads = yield from repository.backend.vectoriser.reads()
        likeness = partial(_skill_similarity, seen, reads=reads)
        if same := (yield from call(_recognised, seen, known, settings, likeness)):
            return same
        similarities = yield from call(list, map(likeness, known))
        novelty = 1 - max(similarities, default=0.0)
        return seen if rewarding or novelty > settings.novelty_threshold else None

    def match_or_create() -> Steps[StoredOption | None]:
        if (option := (yield from match())) is seen:  # checked again under the lease
            yield from repository.put(seen)
        return option

    while True:
        if (option := (yield from match())) is seen:
            option = yield from leased(repository, match_or_create())
        if option is None or option is seen:
            return option
        with suppress(NotFoundError):  # it was removed meanwhile
            return (yield from repository.edit(option.id, credit))


def _recognised(
    seen: StoredOption,
    known: Sequence[StoredOption],
    settings: OptionSettings,
    likeness: Callable[[StoredOption], float],
) -> StoredOption | None:
    """The known option with the same payload and matching states, if there is one."""
    same = [
        each
        for each in known
        if each.payload == seen.payload and _state_similarity(seen, each) >= settings.same_state
    ]
    return max(same, key=likeness, default=None)


def _skill_similarity(one: StoredOption, other: StoredOption, reads: Reads | None) -> float:
    """Two skills are as alike as the least alike of their descriptions and states."""
    return min(
        similarity(_description(one.row, reads), _description(other.row, reads)),
        _state_similarity(one, other),
    )


def _state_similarity(one: StoredOption, other: StoredOption) -> float:
    pairs = ((one.start, other.start), (one.final, other.final))
    return min((similarity(ours, theirs) for ours, theirs in pairs if ours and theirs), default=1.0)


def _description(row: Row, reads: Reads | None) -> OptionState:
    passages = matrix_of(row, reads)
    return OptionState(row.text, None if passages is None else passages.sum(axis=0))
