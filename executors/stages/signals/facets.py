"""How well each candidate speaks for each side of a comparison or part of a question."""

import numpy as np

from executors.stages.matching import Matches, Values


def facet_shares(matches: Matches) -> Values:
    """From 0 to 1, with a column for each facet."""
    reading = matches.plan.reading
    shares = np.zeros((len(matches), len(reading.facets)))
    for column, facet in enumerate(reading.facets):
        if facet.terms:
            weights = matches.importance * [term in facet.terms for term in reading.terms]
            shares[:, column] = matches.held @ weights / weights.sum()
        else:
            shares[:, column] = matches.involving(facet.actors)
    return shares
