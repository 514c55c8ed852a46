"""Puts a reranker's scores to use, in the order and in the confidence.

A reranker may have two attributes. `blend_weight` is its share of the final score, and defaults to
1, at which its scores replace ours. With `reads_labels`, a text comes with its title and speaker.
"""

from copy import copy

import numpy as np

from executors.arrays import Floats, Integers, sigmoid
from executors.stages.coverage import JUDGED, Evidence, assess, coverage_level
from executors.stages.passages import best_passage
from executors.stages.ranking import SCORE_SPREAD, Ranking, scores_from
from executors.stages.recency import apply_recency
from executors.stages.signals.associations import is_associated
from executors.stores.rows import Row
from planner.checks import check_share

_MOST_DISAGREEMENT = 1000  # confidence is at most this many times the reranker's score
_LEAST = 1e-12  # keeps the logarithm of a score finite


def rerank_texts(ranking: Ranking, reranker: object) -> list[str]:
    """What the reranker is to score. With none, it need not be asked."""
    candidates, weight = ranking.candidates, _weight(reranker)
    # Time and people decide "what happened on Friday", and a blend would only add noise.
    if weight == 0 or (weight < 1 and candidates.reading.vague):
        return []
    places = _shortlist(ranking).tolist()
    texts = [best_passage(candidates, at) for at in places]
    labelled = getattr(reranker, "reads_labels", False)
    return list(map(_with_labels, map(candidates.record, places), texts)) if labelled else texts


def reranked(ranking: Ranking, returned: object, reranker: object) -> Ranking:
    """With the scores that were returned for `rerank_texts`. Keys and orders of time still hold."""
    candidates, places, weight = ranking.candidates, _shortlist(ranking), _weight(reranker)
    given = np.zeros(len(candidates))
    given[places] = _read_scores(returned, len(places))
    if weight == 1:
        logits = _only(places, np.log(np.maximum(given, _LEAST)) / SCORE_SPREAD)
    else:
        logits = _blended(ranking, places, given, weight)
    current = ranking.admission.current
    recency = apply_recency(candidates, logits, current, guess_updates=weight < 1)
    order = _best_first(ranking.order[np.isfinite(recency.logits[ranking.order])], recency.logits)
    surest = max(_best_first(places, logits)[:JUDGED].tolist(), key=given.__getitem__)
    evidence = _reassessed(ranking, surest, float(given[surest]), weight)
    if weight == 1:  # the reranker's own scores, except where a key or the order of time moved one
        moved = np.exp(SCORE_SPREAD * recency.logits).clip(0, 1)
        scores = np.where(recency.logits == logits, given, moved)
    else:
        scores = scores_from(recency.logits, evidence.confidence)
    result = copy(ranking)
    result.recency, result.order, result.reranked = recency, order, True
    result.evidence, result.scores = evidence, scores
    return result


def _weight(reranker: object) -> float:
    return check_share("a reranker's blend_weight", getattr(reranker, "blend_weight", 1))


def _shortlist(ranking: Ranking) -> Integers:
    plan = ranking.candidates.plan
    return ranking.order[: max(plan.settings.rerank_depth, plan.request.k)]


def _best_first(places: Integers, logits: Floats) -> Integers:
    return places[np.argsort(-logits[places], kind="stable")]


def _with_labels(record: Row, passage: str) -> str:
    """A turn says "I" where a question names the speaker."""
    spoken = f"{record.actor}: {passage}" if record.actor else passage
    return f"{record.title}\n{spoken}" if record.title else spoken


def _read_scores(returned: object, count: int) -> Floats:
    """If any is outside 0 to 1, they are log-odds."""
    given = np.asarray(returned, np.float64)
    if given.shape != (count,) or not np.isfinite(given).all():
        raise ValueError(f"expected {count} finite scores, one for each text")
    return given if given.min() >= 0 and given.max() <= 1 else sigmoid(given)


def _log_odds(shares: Floats) -> Floats:
    inside = np.clip(shares, _LEAST, 1 - _LEAST)
    return np.asarray(np.log(inside / (1 - inside)))


def _blended(ranking: Ranking, places: Integers, given: Floats, weight: float) -> Floats:
    ours = _only(places, ranking.weighted)
    logits = ((1 - weight) * ours + weight * _log_odds(given)).round(5)  # so that ties stay ties
    # An update seldom reads as well as the record that it updates, so our scores say if one does.
    best = int(logits.argmax())
    level = np.minimum(ours, ours[best])
    level[best] += 1e-9
    successor = apply_recency(ranking.candidates, level, ranking.admission.current).logits.argmax()
    logits[successor] = logits[best]
    return logits


def _only(places: Integers, logits: Floats) -> Floats:
    kept = np.full(len(logits), -np.inf)
    kept[places] = logits[places]
    return kept


def _reassessed(ranking: Ranking, at: int, score: float, weight: float) -> Evidence:
    """With the reranker's `score` for the leading candidate that it is surest of."""
    candidates, before = ranking.candidates, ranking.evidence
    calibration = candidates.plan.settings.calibration
    if candidates.reading.vague:  # no text answers it better than another
        return before
    # A reranker cannot see these, so it cannot make up for them.
    capped = ranking.is_capped() or before.features["out_of_scope"]
    uncapped = before.confidence / calibration.direct if capped else before.confidence
    blend = _log_odds(np.array([uncapped, score])) @ [1 - weight, weight]
    confidence = min(float(sigmoid(blend)), _MOST_DISAGREEMENT * score)
    alone = assess(candidates, ranking.features, ranking.weighted, np.array([at]), capped=False)
    if capped or alone.features["out_of_scope"] or is_associated(candidates, at):
        confidence *= calibration.direct  # which puts direct coverage out of reach
    return before._replace(confidence=confidence, coverage=coverage_level(confidence, calibration))
