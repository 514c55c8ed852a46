"""Weighs the signals into one log-odds for each candidate."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from executors.stages import hops
from executors.stages.matching import Matches, Values
from executors.stages.signals import content, conversation, scope
from executors.stages.signals.content import Features
from planner.settings import Signal

_SIGNALS: dict[Signal, Callable[[Matches], Features]] = {
    Signal.WORDS: content.words,
    Signal.MEANING: content.meaning,
    Signal.IDENTIFIERS: content.identifiers,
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


def fuse(matches: Matches, leads: Sequence[hops.Lead]) -> Fused:
    settings = matches.plan.settings
    features, paths = hops.links(matches, leads)
    features |= scope.preferences(matches)
    for signal, measure in _SIGNALS.items():
        if settings.uses(signal):
            features |= measure(matches)
    logits = np.zeros(len(matches))
    for name, values in features.items():
        logits += getattr(settings.weights, name) * values
    return Fused(logits, features, paths)
