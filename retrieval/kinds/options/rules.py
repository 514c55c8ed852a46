"""What an option is worth, what it costs in a plan, and how outcomes change that. Pure."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from retrieval.kinds.options.settings import OptionSettings

Numbers = NDArray[np.float64]


@dataclass(frozen=True, kw_only=True)
class Outcomes:
    """How many times an option was observed, and the estimates of its return and its success."""

    count: int
    reward: float
    success: float


def learnt(known: Outcomes | None, reward: float, success: bool, alpha: float) -> Outcomes:
    """Moving averages. They start at the first outcome: from 0, a success would rank as failure."""
    if known is None:
        return Outcomes(count=1, reward=reward, success=float(success))
    return Outcomes(
        count=known.count + 1,
        reward=known.reward + alpha * (reward - known.reward),
        success=known.success + alpha * (success - known.success),
    )


def utility(payload: bytes, outcomes: Outcomes | None, settings: OptionSettings) -> float:
    """An option's utility when a plan has no target."""
    if outcomes is None:
        return settings.base_utility + settings.utility_factor * len(payload)
    return outcomes.reward


def target_weight(outcomes: Outcomes | None, settings: OptionSettings) -> float:
    """What utility gains for each unit of cosine between the final state and a target."""
    return 0.0 if outcomes is None else settings.kappa


def floor(outcomes: Outcomes | None, settings: OptionSettings) -> float:
    """An option's least cost, which depends on whether it succeeds, is untried, or fails."""
    if outcomes is None:
        return 1.0
    return 0.0 if outcomes.success >= settings.success_threshold else settings.failure_cost


def costs(floors: Numbers, utilities: Numbers) -> Numbers:
    """A cost falls from its floor + 1 to its floor as utility rises, so costs follow the rank."""
    return floors + (1 - utilities / (1 + abs(utilities))) / 2
