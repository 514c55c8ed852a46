"""Signals from a record's place in its conversation."""

import numpy as np

from executors.stages.matching import Flags, Matches, Rows, Values
from executors.stages.signals.content import Features
from planner.classes import QuestionClass
from planner.text.analysis import Trait, only_asks

_MANY_OCCASIONS = (QuestionClass.FAMILY, QuestionClass.AGGREGATION)
_LONG_TURN = 40  # terms


def neighbours(matches: Matches) -> Features:
    """An answer follows its question, and often repeats none of its words."""
    if not matches.pool.runs:
        return {}
    previous, following = matches.before[:-1], matches.after[:-1]
    relevance = padded(matches.relevance)
    supplied = np.maximum(padded(matches.held)[previous] - matches.held, 0)
    return {
        "answers_match": padded(matches.relevance * matches.has(Trait.ASKS))[previous],
        "completes_match": supplied @ matches.importance,
        "before_match": relevance[following],
        "two_after_match": relevance[matches.before[previous]],
    }


def padded(values: Values) -> Values:
    """With a last row of zeros, for the neighbour that is not there."""
    longer = np.zeros((len(values) + 1, *values.shape[1:]))
    longer[:-1] = values
    return longer


def threads(matches: Matches) -> Features:
    """One occasion is told in one thread. A record outside any is a thread of its own."""
    threaded = ~matches.among(matches.threads, [None])
    if not threaded.any():
        return {"thread_match": matches.relevance}
    numbers = _thread_numbers(matches, threaded)
    rows, terms = matches.held.nonzero()
    relevance, held = np.zeros(len(matches)), np.zeros(matches.held.shape)
    np.maximum.at(relevance, numbers, matches.relevance)
    np.maximum.at(
        held.ravel(), numbers[rows] * len(matches.importance) + terms, matches.held[rows, terms]
    )
    shares = held @ matches.importance
    best = shares >= shares.max() - 1e-9
    many = any(map(matches.plan.reading.is_a, _MANY_OCCASIONS))
    return {
        "thread_match": matches.relevance * (1 - threaded / 2) if many else relevance[numbers],
        "sole_thread": (best[numbers] & threaded) / np.count_nonzero(best),
        "first_mention": _first_mentions(matches, numbers) * threaded,
    }


def priors(matches: Matches) -> Features:
    """What makes a turn likely to hold a fact, whatever the question."""
    turns = matches.turns
    # A stored question is closer to the same question than its answer is. In a thread, that leads
    # to the answer; alone, it leads nowhere.
    alone = (matches.has(Trait.ENDS_ASKING) & ~turns).nonzero()[0].tolist()
    asking: Features = {}
    if alone:
        asking["only_asks"] = np.zeros(len(matches))
        asking["only_asks"][alone] = [only_asks(matches.entries[row].text) for row in alone]
    if not (count := np.count_nonzero(turns)):
        return asking
    features = {
        "length": np.log1p(np.minimum(matches.lengths, _LONG_TURN)),
        "ends_asking": matches.has(Trait.ENDS_ASKING),
        "tells_deed": matches.has(Trait.TELLS_DEED),
        "tells_time": matches.has(Trait.TELLS_TIME),
        "tells_name": matches.has(Trait.TELLS_NAME),
    }
    if expected := matches.plan.reading.expects:
        features["answer_type"] = matches.has(expected)
    # Centred, so that turns as a whole gain nothing over documents.
    values = np.array(list(features.values()))
    centred = (values - (values @ turns / count)[:, np.newaxis]) * turns
    return asking | dict(zip(features, centred, strict=True))


def _thread_numbers(matches: Matches, threaded: Flags) -> Rows:
    """For each entry, the row of one member that stands for its thread."""
    rows = np.arange(len(matches))
    member = dict(zip(matches.threads, range(len(matches)), strict=True))
    return np.where(threaded, np.fromiter(map(member.get, matches.threads), np.intp), rows)


def _first_mentions(matches: Matches, numbers: Rows) -> Values:
    """The share of the question that each entry is the first in its thread to bring up."""
    latest_first = np.lexsort((matches.array("position", np.int64), matches.seconds))[::-1]
    places, terms = (matches.held[latest_first] == 1).nonzero()
    rows = latest_first[places]
    first = np.zeros(matches.held.shape, np.intp)
    first[numbers[rows], terms] = rows  # of several values for one cell, the last stays
    worth = matches.importance[terms] * (first[numbers[rows], terms] == rows)
    return np.bincount(rows, worth, len(matches)).astype(np.float64)
