"""Signals from a record's place in its conversation."""

from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from executors.stages.matching import Matches, Values
from executors.stages.signals.content import Features
from planner.analysis import Trait
from planner.classify import QuestionClass

Rows = NDArray[np.intp]

_MANY_OCCASIONS = (QuestionClass.FAMILY, QuestionClass.AGGREGATION)


def neighbours(matches: Matches) -> Features:
    """An answer follows its question, and often repeats none of its words."""
    if not matches.pool.runs:
        return {}
    before, after = adjacent(matches)
    relevance = np.append(matches.relevance, 0)
    asks = np.append(matches.has(Trait.ASKS), 0)
    held = np.vstack((matches.held, np.zeros_like(matches.importance)))
    previous = before[:-1]
    return {
        "answers_match": (relevance * asks)[previous],
        "completes_match": np.maximum(held[previous] - matches.held, 0) @ matches.importance,
        "before_match": relevance[after[:-1]],
        "two_after_match": relevance[before[previous]],
    }


def adjacent(matches: Matches) -> tuple[Rows, Rows]:
    """The row before and after each, in its thread. The row past the last stands for none."""
    none = len(matches)
    before, after = np.full(none + 1, none), np.full(none + 1, none)
    for asked, _, found in matches.pool.runs:
        threads = defaultdict(list)
        for entry in sorted(found.entries, key=lambda entry: entry.place):
            threads[entry.thread].append(entry.id)
        anchors = set(asked.targets)
        for ids in threads.values():
            rows = [matches.row_of.get(id, none) for id in ids]
            # Only around an anchor is it certain that nothing lies between two entries.
            for at in (at for at, id in enumerate(ids) if id in anchors):
                run = rows[max(at - asked.reach, 0) : at + asked.reach + 1]
                before[run[1:]], after[run[:-1]] = run[:-1], run[1:]
    before[none] = after[none] = none
    return before, after


def threads(matches: Matches) -> Features:
    """One occasion is told in one thread. A record outside any is a thread of its own."""
    numbers = thread_numbers(matches)
    relevance, held = np.zeros(len(matches)), np.zeros_like(matches.held)
    np.maximum.at(relevance, numbers, matches.relevance)
    np.maximum.at(held, numbers, matches.held)
    shares = held @ matches.importance
    best = shares >= shares.max(initial=0) - 1e-9
    threaded = np.array([entry.thread is not None for entry in matches.entries], bool)
    features = {"thread_match": relevance[numbers], "thread_share": shares[numbers]}
    if any(map(matches.plan.reading.is_a, _MANY_OCCASIONS)):
        own = {"thread_match": matches.relevance, "thread_share": matches.share}
        features = {name: np.where(threaded, own[name] / 2, own[name]) for name in features}
    return features | {
        "sole_thread": best[numbers] * threaded / max(best.sum(), 1),
        "first_mention": _first_mentions(matches, numbers) * threaded,
    }


def _first_mentions(matches: Matches, numbers: Rows) -> Values:
    """The share of the question that each entry is the first in its thread to bring up."""
    order = np.array(sorted(range(len(matches)), key=lambda row: matches.entries[row].place), int)
    shares = np.zeros(len(matches))
    for held, importance in zip(matches.held.T, matches.importance, strict=True):
        rows = order[held[order] == 1]
        shares[rows[np.unique(numbers[rows], return_index=True)[1]]] += importance
    return shares


def thread_numbers(matches: Matches) -> Rows:
    first: dict[str, int] = {}
    return np.array(
        [
            row if entry.thread is None else first.setdefault(entry.thread, row)
            for row, entry in enumerate(matches.entries)
        ],
        np.intp,
    )


def priors(matches: Matches) -> Features:
    """What makes a turn likely to hold a fact, whatever the question."""
    turns = np.array([entry.is_turn for entry in matches.entries])
    if not turns.any():
        return {}

    def among_turns(values: Values) -> Values:
        # Centred, so that turns as a whole gain nothing over documents.
        return np.where(turns, values - values[turns].mean(), 0)

    features = {
        "length": np.log1p(np.minimum(matches.lengths, 40)),
        "ends_asking": matches.has(Trait.ENDS_ASKING),
        "tells_deed": matches.has(Trait.TELLS_DEED),
        "tells_time": matches.has(Trait.TELLS_TIME),
        "tells_name": matches.has(Trait.TELLS_NAME),
        "commonplace": matches.closeness(matches.centre),
    }
    if expected := matches.plan.reading.expects:
        features["answer_type"] = matches.has(expected)
    return {name: among_turns(values) for name, values in features.items()}
