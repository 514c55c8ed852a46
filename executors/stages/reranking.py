"""Puts a reranker's scores to use, in the order and in the confidence.

A reranker may have two attributes. `blend_weight` is its say, and is 1 without it: its scores then
replace ours. With `reads_labels`, each text comes with its title and speaker.
"""

from dataclasses import replace

import numpy as np

from executors.found import Entry
from executors.stages.coverage import JUDGED, Evidence, assess, coverage_level, sigmoid
from executors.stages.matching import Values
from executors.stages.reasons import best_passage
from executors.stages.recency import Timed, apply_recency
from executors.stages.standing import SCORE_SPREAD, Standing
from planner.checks import check_share
from planner.plans import Plan

_MOST_DISAGREEMENT = 1000  # confidence is at most this many times the reranker's score
_LEAST = 1e-12  # keeps the logarithm of a score finite


def rerank_texts(plan: Plan, standing: Standing, reranker: object) -> list[str]:
    """What the reranker is to score. With none, it need not be asked."""
    weight = _weight(reranker)
    # Time and people decide "what happened on Friday", and a blend would only add noise.
    if weight == 0 or (weight < 1 and plan.reading.vague):
        return []
    entries = [standing.entries[row] for row in _rows(plan, standing)]
    texts = [best_passage(standing.matches, entry) for entry in entries]
    labelled = getattr(reranker, "reads_labels", False)
    return list(map(_with_labels, entries, texts)) if labelled else texts


def reranked(plan: Plan, standing: Standing, returned: object, reranker: object) -> Standing:
    """With the scores that were returned for `rerank_texts`. Keys and orders of time still hold."""
    rows, weight = _rows(plan, standing), _weight(reranker)
    given = np.zeros(len(standing.entries))
    given[rows] = _read_scores(returned, len(rows))
    if weight == 1:
        logits = _only(rows, np.log(np.maximum(given, _LEAST)) / SCORE_SPREAD)
    else:
        logits = _blended(standing, rows, given, weight)
    timed = apply_recency(standing.matches, logits, standing.current, updates=weight < 1)
    kept = (row for row in standing.order if np.isfinite(timed.logits[row]))
    order = sorted(kept, key=lambda row: -timed.logits[row])
    surest = max(sorted(rows, key=lambda row: -logits[row])[:JUDGED], key=given.__getitem__)
    evidence = _reassessed(plan, standing, surest, float(given[surest]), weight)
    scores = _own_scores(given, logits, timed) if weight == 1 else _scores(timed, evidence)
    return replace(
        standing, timed=timed, order=order, scores=scores, evidence=evidence, reranked=True
    )


def _weight(reranker: object) -> float:
    return check_share("a reranker's blend_weight", getattr(reranker, "blend_weight", 1))


def _rows(plan: Plan, standing: Standing) -> list[int]:
    return standing.order[: max(plan.settings.rerank_depth, plan.request.k)]


def _with_labels(entry: Entry, passage: str) -> str:
    """A turn says "I" where a question names the speaker."""
    spoken = f"{entry.actor}: {passage}" if entry.actor else passage
    return f"{entry.title}\n{spoken}" if entry.title else spoken


def _read_scores(returned: object, count: int) -> Values:
    """If any is outside 0 to 1, they are log-odds."""
    given = np.asarray(returned, np.float64)
    if given.shape != (count,) or not np.isfinite(given).all():
        raise ValueError(f"expected {count} finite scores, one for each text")
    return given if given.min() >= 0 and given.max() <= 1 else sigmoid(given)


def _log_odds(shares: Values) -> Values:
    inside = np.clip(shares, _LEAST, 1 - _LEAST)
    return np.asarray(np.log(inside / (1 - inside)))


def _blended(standing: Standing, rows: list[int], given: Values, weight: float) -> Values:
    ours = _only(rows, standing.fused.logits)
    logits = ((1 - weight) * ours + weight * _log_odds(given)).round(5)  # so that ties stay ties
    # An update seldom reads as well as the record that it updates, so our scores say if one does.
    best = int(logits.argmax())
    level = np.minimum(ours, ours[best])
    level[best] += 1e-9
    successor = apply_recency(standing.matches, level, standing.current).logits.argmax()
    logits[successor] = logits[best]
    return logits


def _only(rows: list[int], logits: Values) -> Values:
    kept = np.full(len(logits), -np.inf)
    kept[rows] = logits[rows]
    return kept


def _reassessed(plan: Plan, standing: Standing, row: int, score: float, weight: float) -> Evidence:
    """With the reranker's `score` for the leading hit that it is surest of."""
    before, calibration = standing.evidence, plan.settings.calibration
    if plan.reading.vague:  # no text answers it better than another
        return before
    # A reranker cannot see these, so it cannot make up for them.
    capped = standing.relaxations or before.missing_facets or before.features["out_of_scope"]
    uncapped = before.confidence / calibration.direct if capped else before.confidence
    blend = _log_odds(np.array([uncapped, score])) @ [1 - weight, weight]
    confidence = min(float(sigmoid(blend)), _MOST_DISAGREEMENT * score)
    of_row = assess(standing.matches, standing.fused, [row], relaxed=False)
    if capped or of_row.features["out_of_scope"] or row in standing.fused.ways:
        confidence *= calibration.direct  # which puts direct coverage out of reach
    return replace(before, confidence=confidence, coverage=coverage_level(confidence, calibration))


def _own_scores(given: Values, logits: Values, timed: Timed) -> Values:
    """The reranker's, except where a key or the order of time moved a hit."""
    return np.where(timed.logits == logits, given, np.exp(SCORE_SPREAD * timed.logits).clip(0, 1))


def _scores(timed: Timed, evidence: Evidence) -> Values:
    behind = timed.logits - timed.logits.max()
    return np.asarray(evidence.confidence * np.exp(SCORE_SPREAD * behind))
