"""Times contenders side by side, so that whatever else the machine does slows them alike."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import cycle, permutations
from time import perf_counter
from typing import Any, TypeAlias, TypeVar

import numpy as np

T = TypeVar("T")

Contenders: TypeAlias = Mapping[str, Callable[[T], object]]


@dataclass
class Run:
    """One contender's time and answer for each task."""

    seconds: list[float] = field(default_factory=list)
    answers: list[Any] = field(default_factory=list)

    @property
    def p50(self) -> float:
        return float(np.percentile(self.seconds, 50))

    @property
    def p95(self) -> float:
        return float(np.percentile(self.seconds, 95))


def interleave(
    contenders: Contenders[T],
    tasks: Iterable[T],
    *,
    warm_up: Iterable[T] = (),
    clock: Callable[[], float] = perf_counter,
) -> dict[str, Run]:
    """Give each task to every contender before the next. The warm-up is not timed."""
    for task in warm_up:
        for contender in contenders.values():
            contender(task)
    runs = {name: Run() for name in contenders}
    # Every order in turn, since a contender inherits the CPU caches of the one before it.
    for task, order in zip(tasks, cycle(permutations(contenders))):
        for name in order:
            started = clock()
            answer = contenders[name](task)
            runs[name].seconds.append(clock() - started)
            runs[name].answers.append(answer)
    return runs
