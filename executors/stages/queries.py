"""Counts the caller's `queries`: other wordings of the question, and parts of it.

The candidates are ranked once for each, with every signal. A ranking then counts as much as it is
confident, so a query that finds nothing changes little.
"""

import math
from copy import copy

import numpy as np

from executors.arrays import Floats
from executors.candidates import Candidates
from executors.response import Coverage
from executors.stages.coverage import JUDGED, coverage_level
from executors.stages.ranking import SCORE_SPREAD, Ranking, best_first, scores_from
from executors.stages.scoring import EDGE

_LEAST_CONFIDENCE = 0.01


def with_queries(ranking: Ranking, *, draft: bool) -> Ranking:
    candidates, plan = ranking.candidates, ranking.candidates.plan
    if not plan.queries or not candidates:
        return ranking
    measured = (Candidates(candidates.pool.asked_as(p), candidates.row_list) for p in plan.queries)
    others = [
        Ranking(ranking.admission._replace(candidates=each), draft=draft) for each in measured
    ]
    # A query may be only a part of the question, so its answer never makes coverage direct.
    calibration, evidence = plan.settings.calibration, ranking.evidence
    worths = [
        evidence.confidence,
        *(each.evidence.confidence * calibration.direct for each in others),
    ]
    rankings = [ranking, *others]
    votes = np.array(list(map(_log_scores, rankings, worths)))
    logits = np.logaddexp.reduce(votes, axis=0)

    # The best answer to each leads, or one easy part of a question would fill the hits.
    leaders = [each.top[0] for each in rankings if each.evidence.coverage is not Coverage.NONE]
    if len(rest := np.delete(logits, leaders)):
        logits[leaders] = np.maximum(logits[leaders], rest.max() + EDGE)
    if evidence.coverage is Coverage.DIRECT:  # which is said of this very record
        logits[ranking.top[0]] = logits.max() + EDGE
    elif (surest := max(worths)) > evidence.confidence:
        evidence = evidence._replace(
            confidence=surest, coverage=coverage_level(surest, calibration)
        )

    reasons = dict(ranking.recency.reasons)
    for at, winner in enumerate(votes.argmax(axis=0).tolist()):
        if winner and others[winner - 1].candidates.relevance[at] > 0:
            reasons[at] = f"found by the query {plan.queries[winner - 1].request.question!r}"
    result = copy(ranking)
    result.weighted, result.evidence = logits, evidence
    result.recency = ranking.recency._replace(logits=logits, reasons=reasons)
    result.order = best_first(candidates, logits)
    result.top = result.order[:JUDGED].tolist()
    result.scores = scores_from(logits, evidence.confidence)
    return result


def _log_scores(ranking: Ranking, confidence: float) -> Floats:
    """The logits, shifted so that those of different rankings compare as their scores do."""
    logits = ranking.recency.logits
    return np.asarray(
        logits - logits.max() + math.log(max(confidence, _LEAST_CONFIDENCE)) / SCORE_SPREAD
    )
