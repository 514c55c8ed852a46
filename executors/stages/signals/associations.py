"""Signals from the names that are linked to those in the question."""

import numpy as np

from executors.stages.matching import Matches
from executors.stages.signals.content import Features
from executors.stages.signals.scope import worth_of_actor


def associations(matches: Matches) -> tuple[Features, dict[int, str]]:
    """The features, and for each row that an association reached, the way it went.

    A linked name stands in for the question's own, at a discount: what Ana said of a subject
    comes before what her friend did.
    """
    plan = matches.plan
    if not (ways := plan.reading.associations):
        return {}, {}
    linked = np.array(matches.linked) * ~matches.involved
    worths = [
        worth_of_actor(matches)
        if plan.catalog.actors_named(way.source)
        else plan.settings.weights.name
        for way in ways
    ]
    earned = linked * np.array(worths)[:, np.newaxis]
    strongest, reached = earned.argmax(axis=0).tolist(), linked.max(axis=0).nonzero()[0].tolist()
    paths = {row: f"linked: {ways[strongest[row]]}" for row in reached}
    return {"associated": earned.max(axis=0)}, paths
