"""One occasion is told in one thread. A record outside any thread counts as a thread of its own."""

import numpy as np

from executors.candidates import Candidates
from executors.stages.signals.base import Feature, Features, RankingSignal
from planner.classes import QuestionClass

_MANY_OCCASIONS = {QuestionClass.FAMILY, QuestionClass.AGGREGATION}


def measure(candidates: Candidates) -> Features:
    threaded = candidates.threads > 0
    # A discussion is all of its turns, and not just the first.
    if candidates.reading.asks_discussion or not np.count_nonzero(threaded):
        return estimate(candidates)
    # Sorted by thread and then by time, each thread is one run of candidates.
    order = candidates.table.time_order(candidates.rows, within=candidates.threads)
    threads, held = candidates.threads[order], candidates.held.take(order, axis=1)
    starts_run = threads == 0
    starts_run[0] = True
    starts_run[1:] |= threads[1:] != threads[:-1]
    starts, runs, back = starts_run.nonzero()[0], starts_run.cumsum(), order.argsort()
    run_of = runs[back] - 1

    shares = candidates.importance @ np.maximum.reduceat(held, starts, axis=1)
    is_best = shares >= shares.max() - 1e-9
    # For each term, the last run so far that holds it. This rises where a run first mentions it.
    last_holder = np.maximum.accumulate((held == 1) * runs, axis=1)
    is_first = last_holder > 0
    is_first[:, 1:] = last_holder[:, 1:] > last_holder[:, :-1]
    return estimate(candidates) | {
        "sole_thread": (is_best[run_of] & threaded)
        * (candidates.brevity / np.count_nonzero(is_best)),
        "first_mention": (candidates.importance @ is_first)[back] * threaded,
    }


def estimate(candidates: Candidates) -> Features:
    relevance, threads = candidates.relevance, candidates.threads
    if not _MANY_OCCASIONS.isdisjoint(candidates.reading.classification.classes):
        return {"thread_match": np.where(threads, relevance / 2, relevance)}
    best = np.zeros(len(candidates.table.labels["thread"].names))
    np.maximum.at(best, threads, relevance)
    return {"thread_match": np.where(threads, best[threads], relevance)}


SIGNAL = RankingSignal(
    "threads",
    measure,
    [
        Feature("thread_match", "the best match in its thread"),
        Feature("sole_thread", "no other thread has as large a share of the question"),
        Feature("first_mention", "it is the first in its thread to use the words"),
    ],
    estimate,
)
