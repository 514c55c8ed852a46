"""Ranks options, or finds the cheapest chain of them from a start to a target. Pure."""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from retrieval.kinds.options import rules
from retrieval.kinds.options.matching import Matching
from retrieval.kinds.options.settings import OptionSettings
from retrieval.kinds.options.states import OptionState, check_comparable, cosines, points
from retrieval.kinds.options.stored import StoredOption

_COST_UNITS = 10**12  # so that sums of costs are exact
StepMask = NDArray[np.bool_]


class Chain(list[str]):
    """The ids of options, in the order in which to take them.

    `similarity` is that of the last state to the target. It and `cost` are None for a ranking.
    """

    def __init__(
        self,
        ids: Iterable[str] = (),
        *,
        reached: bool = False,
        similarity: float | None = None,
        cost: float | None = None,
    ) -> None:
        super().__init__(ids)
        self.reached, self.similarity, self.cost = reached, similarity, cost

    def __repr__(self) -> str:
        details = "".join(f", {name}={value}" for name, value in vars(self).items())
        return f"Chain({list(self)}{details})"


def ranked(
    options: Sequence[StoredOption], settings: OptionSettings, target: OptionState | None = None
) -> list[StoredOption]:
    """Successes, then the untried, then failures; by utility within each, and then by id."""
    closeness: dict[str, float] = {}
    if target:
        finals = {each.id: each.final for each in options if each.final}
        named = {f"the final state of {id!r}": state for id, state in finals.items()}
        check_comparable({"target_feature": target, **named})
        found = cosines(points([target]), points(list(finals.values())))[0]
        closeness = dict(zip(finals, found.tolist(), strict=True))

    def rank(each: StoredOption) -> tuple[float, float, str]:
        utility = rules.utility(each.payload, each.outcomes, settings)
        utility += rules.target_weight(each.outcomes, settings) * closeness.get(each.id, 0.0)
        return rules.floor(each.outcomes, settings), -utility, each.id

    return sorted(options, key=rank)


class Network:
    """The options that have both states, as arrays that many plans and threads can share.

    The options come in the order of their ids, which settles ties.
    """

    def __init__(
        self, options: Sequence[StoredOption], matching: Matching, settings: OptionSettings
    ) -> None:
        links = [each for each in options if each.start and each.final]
        named = {
            f"the {end} state of {each.id!r}": state
            for each in links
            for end, state in (("start", each.start), ("final", each.final))
            if state
        }
        check_comparable(named)
        states = list(named.values())
        self.ids = [each.id for each in links]
        self._matching = matching
        self._start_states, self._final_states = states[::2], states[1::2]
        # An option leads somewhere, so its two ends are not rewordings of each other.
        ends = zip(states[::2], states[1::2], strict=True)
        self._distinct = {frozenset((start.text, final.text)) for start, final in ends}
        self._sample = dict(islice(named.items(), 1))
        self._starts, self._finals = points(states[::2]), points(states[1::2])
        self._floors = np.array([rules.floor(each.outcomes, settings) for each in links])
        self._target_weights = np.array(
            [rules.target_weight(each.outcomes, settings) for each in links]
        )
        self._utilities = np.array([rules.utility(o.payload, o.outcomes, settings) for o in links])
        self._follows: dict[int, StepMask] = {}

    def chain(self, start: OptionState, target: OptionState, most: int) -> Chain:
        check_comparable({"start_state": start, "target_feature": target, **self._sample})
        here, there = points([start]), points([target])
        similarity = cosines(here, there)
        arrived = self._matches([start], [target], similarity).item()
        stay = Chain(reached=arrived, similarity=similarity.item(), cost=0.0)
        if stay.reached:
            return stay
        closeness = cosines(there, self._finals)[0]
        arrives = self._matches(self._final_states, [target], closeness[:, np.newaxis])[:, 0]
        costs = rules.costs(self._floors, self._utilities + self._target_weights * closeness)
        route = cheapest(
            np.rint(costs * _COST_UNITS).astype(np.int64).tolist(),
            np.where(arrives, 0, 2 - closeness).tolist(),
            self._matches([start], self._start_states, cosines(here, self._starts))[0],
            self._successors,
            most,
        )
        if route is None:
            return stay
        reached, nearest = arrives[route.steps[-1]].item(), closeness[route.steps[-1]].item()
        if not reached and nearest <= similarity.item():
            return stay
        ids, cost = (self.ids[step] for step in route.steps), route.cost / _COST_UNITS
        return Chain(ids, reached=reached, similarity=nearest, cost=cost)

    def _matches(
        self, rows: Sequence[OptionState], columns: Sequence[OptionState], alike: rules.Numbers
    ) -> StepMask:
        return self._matching.mask(rows, columns, alike, self._distinct)

    def _successors(self, steps: list[int]) -> StepMask:
        """Which options may follow each step. Computed on demand, and cached."""
        if new := [step for step in steps if step not in self._follows]:
            finals = [self._final_states[step] for step in new]
            alike = cosines(self._finals[new], self._starts)
            rows = self._matches(finals, self._start_states, alike)
            self._follows.update(zip(new, rows, strict=True))
        return np.array([self._follows[step] for step in steps])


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
