"""The signals behind a score. Each maps the candidates' columns to a few features."""

from executors.stages.signals import (
    actors,
    aggregation,
    associations,
    discussions,
    hops,
    identifiers,
    meaning,
    names,
    neighbours,
    own_dates,
    preferences,
    priors,
    roles,
    threads,
    titles,
    windows,
    words,
)

# In the order in which a hit's `why` mentions them.
SIGNALS = (
    words.SIGNAL,
    meaning.SIGNAL,
    actors.SIGNAL,
    roles.SIGNAL,
    identifiers.SIGNAL,
    names.SIGNAL,
    titles.SIGNAL,
    windows.SIGNAL,
    own_dates.SIGNAL,
    neighbours.SIGNAL,
    threads.SIGNAL,
    discussions.SIGNAL,
    priors.SIGNAL,
    preferences.SIGNAL,
    aggregation.SIGNAL,
    hops.SIGNAL,
    associations.SIGNAL,
)
FEATURES = tuple(feature for signal in SIGNALS for feature in signal.features)
