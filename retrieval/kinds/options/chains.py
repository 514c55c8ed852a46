"""Finds the cheapest chain of steps, each of which may follow the one before. Pure."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

StepMask = NDArray[np.bool_]


class CostedPath(NamedTuple):
    """Paths sort from best to worst. Costs are whole numbers, so that ties are exact."""

    cost: int
    length: int
    steps: tuple[int, ...]


def cheapest(
    costs: Sequence[int],
    shortfalls: Sequence[float],
    first: StepMask,
    successors: Callable[[list[int]], StepMask],
    most: int,
) -> CostedPath | None:
    """The best path of 1 to `most` steps, among those whose last step has the least shortfall.

    Costs and shortfalls are not negative, and a shortfall of 0 is the goal. `first` marks the steps
    that may begin a path. `successors` returns a mask of the possible next steps for each step.

    This is Bellman-Ford, a round for each length. Dijkstra's search would settle a step by its
    cheapest path, which may be too long to extend.
    """
    best = {step: CostedPath(costs[step], 1, (step,)) for step in np.flatnonzero(first).tolist()}
    improved, bound = list(best.values()), math.inf
    for length in range(2, most + 1):
        bound = min([bound, *(each.cost for each in improved if not shortfalls[each.steps[-1]])])
        if not (frontier := sorted(each for each in improved if each.cost < bound)):
            break
        edges = successors([each.steps[-1] for each in frontier])
        reached = np.flatnonzero(edges.any(axis=0))
        improved = []
        for step, row in zip(reached.tolist(), edges.argmax(axis=0)[reached].tolist(), strict=True):
            before = frontier[row]  # the first that leads here, and so the best
            cost = before.cost + costs[step]
            if step not in best or cost < best[step].cost:
                best[step] = CostedPath(cost, length, (*before.steps, step))
                improved.append(best[step])
    return min(best.values(), key=lambda each: (shortfalls[each.steps[-1]], each), default=None)
