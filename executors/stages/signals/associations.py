"""Signals from the names that are linked to those in the question."""

import numpy as np

from executors.stages.matching import Matches
from executors.stages.signals.content import Features
from planner.text import terms


def associations(matches: Matches) -> tuple[Features, dict[int, str]]:
    """The features, and for each row that an association reached, the way it went."""
    plan = matches.plan
    if not (ways := plan.reading.associations):
        return {}, {}
    strengths = np.zeros((len(ways), len(matches)))
    for row, way in enumerate(ways):
        actors = plan.catalog.actors_by_name.get(tuple(way.key.split()), ())
        about = matches.among(matches.actors, actors) | (matches.find(terms(way.key)) >= 0)
        strengths[row] = about * way.strength
    strength, strongest = strengths.max(axis=0), strengths.argmax(axis=0).tolist()
    features: Features = {"associated": strength, "associated_match": strength * matches.relevance}
    return features, {at: f"linked: {ways[strongest[at]]}" for at in strength.nonzero()[0].tolist()}
