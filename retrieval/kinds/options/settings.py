"""The settings of options."""

from dataclasses import dataclass

from planner.checks import check_flag, check_seconds
from retrieval.backend.kind import KindSettings
from retrieval.kinds.checks import NonNegative, Number, Share, check_number


@dataclass(frozen=True, kw_only=True)
class OptionSettings(KindSettings):
    """Pass to `Memory(kind_settings=[...])`. None of these is stored."""

    base_utility: Number = 1.0
    utility_factor: Number = 0.1  # for each byte of payload
    kappa: NonNegative = 1.0  # the weight in utility of ending near the target
    expire: bool = False
    tau_factor: NonNegative = 10.0  # seconds of life for each unit of utility
    tau_min: float = 30.0
    tau_max: float = 300.0
    gamma: Share = 0.99  # the discount of each later reward
    alpha: Share = 0.1  # how far an outcome moves the estimates
    reward_threshold: Number = 0.5
    novelty_threshold: Share = 0.2
    success_threshold: Share = 0.5  # the success estimate from which an option ranks as a success
    same_state: Share = 0.9  # the cosine from which `observe` treats two states as the same
    failure_cost: float = 20.0  # above the cost of a chain of ten options that do not fail

    def __post_init__(self) -> None:
        super().__post_init__()
        check_flag("expire", self.expire)
        check_number("tau_max", self.tau_max, least=check_seconds("tau_min", self.tau_min))
        check_number("failure_cost", self.failure_cost, least=2, most=1e6)  # untried: up to 2
