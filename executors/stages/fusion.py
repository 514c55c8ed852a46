"""Weighs the signals into one log-odds for each candidate."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from executors.stages.hops import Lead
from executors.stages.matching import Matches, Values
from executors.stages.signals import content, conversation, scope
from executors.stages.signals.associations import associations
from executors.stages.signals.content import Features
from executors.stages.signals.links import links
from planner.settings import Signal

EDGE = 0.05  # of log-odds: enough to settle an order, too little to change a score

_SIGNALS: dict[Signal, Callable[[Matches], Features]] = {
    Signal.WORDS: content.words,
    Signal.MEANING: content.meaning,
    Signal.IDENTIFIERS: content.identifiers,
    Signal.NAMES: content.names,
    Signal.TITLES: content.titles,
    Signal.AGGREGATION: content.aggregation,
    Signal.ACTORS: scope.actors,
    Signal.WINDOWS: scope.windows,
    Signal.OWN_DATES: scope.own_dates,
    Signal.NEIGHBOURS: conversation.neighbours,
    Signal.THREADS: conversation.threads,
    Signal.PRIORS: conversation.priors,
}


class Fused(NamedTuple):
    logits: Values
    features: Features
    paths: dict[int, str]  # how a hop reached a row
    ways: dict[int, str]  # and how an association did


def fuse(matches: Matches, leads: Sequence[Lead]) -> Fused:
    settings = matches.plan.settings
    own = scope.preferences(matches)
    for signal, measure in _SIGNALS.items():
        if settings.uses(signal):
            own |= measure(matches)
    associated, ways = associations(matches)
    own |= associated
    linked, paths = links(matches, leads)
    logits = _weighed(matches, own)
    if linked:
        best = logits.argmax()
        logits += _weighed(matches, linked)
        logits[best] = logits.max() + EDGE  # a hop adds to the best match, and does not displace it
    return Fused(logits, own | linked, paths, ways)


def _weighed(matches: Matches, features: Features) -> Values:
    weights = [getattr(matches.plan.settings.weights, name) for name in features]
    values = np.array(list(features.values()), np.float64).reshape(len(features), len(matches))
    return np.asarray(weights @ values)
