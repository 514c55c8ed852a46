"""What has happened in one search so far."""

import logging
from dataclasses import dataclass, field

from executors.errors import PassError
from executors.found import Found, Outcome
from executors.response import PassTrace, StepTrace
from planner.errors import InputError, RecallplanError
from planner.plans import Pass, Plan

logger = logging.getLogger("recallplan")
logger.addHandler(logging.NullHandler())


@dataclass
class Log:
    outcomes: list[Outcome] = field(default_factory=list)
    traces: list[PassTrace] = field(default_factory=list)
    steps: list[StepTrace] = field(default_factory=list)
    degradations: list[str] = field(default_factory=list)
    _failure: tuple[str, Exception] | None = None  # the first that may have cost some evidence

    def record(self, plan: Plan, number: int, asked: Pass, result: Found | Exception) -> None:
        if isinstance(result, InputError):  # a mistake in the call, which no other pass makes good
            raise result
        shared = {clause for each in plan.constraints for clause in each.filter.clauses}
        trace = PassTrace(
            round=number,
            kind=asked.kind,
            purpose=asked.purpose,
            query=asked.query,
            filter=" and ".join(str(each) for each in asked.filter.clauses if each not in shared),
            path=result.path if isinstance(result, Found) else "",
            found=len(result.entries) if isinstance(result, Found) else 0,
            error=None if isinstance(result, Found) else describe(result),
        )
        self.traces.append(trace)
        if isinstance(result, Exception):
            self.fail(f"the {asked.kind} pass", result)
        else:
            self.outcomes.append(Outcome(asked, number, result))
            if result.degraded:
                self.degradations.append(result.degraded)

    def fail(self, step: str, error: Exception) -> None:
        self.degrade(step, error)
        self._failure = self._failure or (self.degradations[-1], error)

    def degrade(self, step: str, error: Exception) -> None:
        self.degradations.append(f"{step} failed: {describe(error)}")
        logger.warning("%s failed", step, exc_info=error)

    def raise_failure(self) -> None:
        if self._failure:
            message, error = self._failure
            if isinstance(error, RecallplanError):
                raise error
            raise PassError(message) from error


def describe(error: Exception) -> str:
    return str(error) if isinstance(error, RecallplanError) else f"{type(error).__name__}: {error}"
