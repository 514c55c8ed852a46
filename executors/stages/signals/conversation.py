"""Signals from a record's place in its conversation."""

from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from executors.stages.matching import Matches, Values
from executors.stages.signals.content import Features
from planner.analysis import Trait

Rows = NDArray[np.intp]


def neighbours(matches: Matches) -> Features:
    """An answer follows its question, and often repeats none of its words."""
    if not matches.pool.runs:
        return {}
    before, after = adjacent(matches)
    relevance = np.append(matches.relevance, 0)
    asks = np.append(matches.has(Trait.ASKS), 0)
    return {
        "after_match": relevance[before[:-1]],
        "answers_match": (relevance * asks)[before[:-1]],
        "before_match": relevance[after[:-1]],
        "two_after_match": relevance[before[before[:-1]]],
        "two_before_match": relevance[after[after[:-1]]],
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
    """A record outside any thread is a thread of its own."""
    numbers = thread_numbers(matches)
    best = np.zeros(len(matches))
    np.maximum.at(best, numbers, matches.relevance)
    return {"thread_match": best[numbers]}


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
    turns = np.array([bool(e.actor and e.thread) for e in matches.entries])
    if not turns.any():
        return {}

    def among_turns(values: Values) -> Values:
        # Centred, so that turns as a whole gain nothing over documents.
        return np.where(turns, values - values[turns].mean(), 0)

    tells_time = among_turns(matches.has(Trait.TELLS_TIME))
    return {
        "length": among_turns(np.log1p(np.minimum(matches.lengths, 40))),
        "asks": among_turns(matches.has(Trait.ASKS)),
        "first_person": among_turns(matches.has(Trait.FIRST_PERSON)),
        "tells_time": tells_time,
        "tells_when": tells_time * matches.plan.reading.asks_when,
    }
