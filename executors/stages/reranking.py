"""Puts a reranker's scores to use."""

from dataclasses import replace

import numpy as np

from executors.stages.coverage import sigmoid
from executors.stages.matching import Values
from executors.stages.reasons import best_passage
from executors.stages.recency import apply_recency
from executors.stages.standing import SCORE_SPREAD, Standing
from planner.plans import Plan


def rerank_texts(plan: Plan, standing: Standing) -> list[str]:
    rows = _rows_to_rerank(plan, standing)
    return [best_passage(standing.matches, standing.entries[row]) for row in rows]


def reranked(plan: Plan, standing: Standing, returned: object) -> Standing:
    """Put the reranker's scores in place of ours. If any is outside 0 to 1, they are log-odds."""
    rows = _rows_to_rerank(plan, standing)
    given = np.asarray(returned, np.float64)
    if given.shape != (len(rows),) or not np.isfinite(given).all():
        raise ValueError(f"expected {len(rows)} finite scores, one for each text")
    shares = given if given.min() >= 0 and given.max() <= 1 else sigmoid(given)
    return _rescored(standing, rows, shares)


def _rows_to_rerank(plan: Plan, standing: Standing) -> list[int]:
    return standing.order[: max(plan.settings.rerank_depth, plan.request.k)]


def _rescored(standing: Standing, rows: list[int], given: Values) -> Standing:
    """With a reranker's scores for these rows. Keys and orders of time still hold."""
    logits = np.full(len(standing.entries), -np.inf)
    logits[rows] = np.log(np.maximum(given, 1e-12)) / SCORE_SPREAD
    timed = apply_recency(standing.matches, logits, standing.current, updates=False)
    scores = np.zeros(len(logits))
    scores[rows] = given
    moved = timed.logits != logits
    scores[moved] = np.minimum(np.exp(SCORE_SPREAD * timed.logits[moved]), 1)
    kept = (row for row in standing.order if np.isfinite(timed.logits[row]))
    order = sorted(kept, key=lambda row: -timed.logits[row])
    return replace(standing, timed=timed, order=order, scores=scores, reranked=True)
