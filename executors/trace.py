"""The account of one search: its passes, its calls of models, and what failed."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import filterfalse

from executors.errors import PassError
from executors.response import PassTrace, StepTrace
from executors.stores.results import PassResult
from planner.errors import InputError, RecallplanError
from planner.frozen import quick_constructor
from planner.plans import Pass, Plan

logger = logging.getLogger("recallplan")
logger.addHandler(logging.NullHandler())

_new_pass_trace = quick_constructor(PassTrace)


@dataclass
class Trace:
    passes: list[PassTrace] = field(default_factory=list)
    steps: list[StepTrace] = field(default_factory=list)
    degradations: list[str] = field(default_factory=list)
    _failure: tuple[str, Exception] | None = None  # the first that may have cost some evidence

    def add_round(
        self,
        plan: Plan,
        number: int,
        passes: Sequence[Pass],
        results: Sequence[PassResult | Exception],
    ) -> None:
        # The hard constraints are in every pass's filter, and are shown only once.
        shared = {clause for each in plan.constraints for clause in each.filter.clauses}
        for asked, result in zip(passes, results, strict=True):
            if isinstance(result, InputError):  # a mistake in the call, which no pass makes good
                raise result
            if isinstance(result, Exception):
                path, found, error = "", 0, describe(result)
                self.fail(f"the {asked.kind} pass", result)
            else:
                path, found, error = result.path, len(result.records), None
                if result.degraded:
                    self.degradations.append(result.degraded)
            own = filterfalse(shared.__contains__, asked.filter.clauses)
            self.passes.append(
                _new_pass_trace(
                    round=number,
                    kind=asked.kind,
                    purpose=asked.purpose,
                    query=asked.query,
                    filter=" and ".join(map(str, own)),
                    path=path,
                    found=found,
                    error=error,
                )
            )

    def fail(self, step: str, error: Exception) -> None:
        """Note a failure that may have cost evidence. `raise_failure` raises the first."""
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
