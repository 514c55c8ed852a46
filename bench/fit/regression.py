"""The two regressions: one orders candidates, the other says if the answer is among them."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from bench.fit.samples import Sample

Values = NDArray[np.float64]

_RANKING_PENALTY = 2e-4
_CALIBRATION_PENALTY = 0.1
_HEAD_START = 4  # evidence only has to be among the first few, not first


def fit_ranking(rankings: Iterable[Sample]) -> Values:
    """Minimise the softmax loss of each piece of evidence against the other candidates."""
    usable = [each for each in rankings if each.relevant.any() and not each.relevant.all()]
    features = np.concatenate([each.features for each in usable]).astype(np.float64)
    fixed = np.concatenate([each.fixed for each in usable])
    relevant = np.concatenate([each.relevant for each in usable])
    question = np.repeat(np.arange(len(usable)), [len(each.relevant) for each in usable])
    importance = np.array([each.importance for each in usable])[question[relevant]]
    importance /= importance.sum()

    def loss(weights: Values) -> tuple[float, Values]:
        odds = np.exp(features @ weights + fixed)
        others = np.bincount(question, odds * ~relevant)
        against = others[question[relevant]] / (_HEAD_START * odds[relevant])
        pull = importance * against / (1 + against)
        slopes = odds / others[question] * np.bincount(question[relevant], pull)[question]
        slopes[relevant] = -pull
        value = importance @ np.log1p(against) + _RANKING_PENALTY * weights @ weights / 2
        return float(value), slopes @ features + _RANKING_PENALTY * weights

    return np.asarray(minimize(loss, np.zeros(features.shape[1]), jac=True, method="L-BFGS-B").x)


def fit_logistic(features: Values, outcomes: Values, least: Sequence[float | None]) -> Values:
    """`least` has a lower bound, or None, for each weight."""

    def loss(weights: Values) -> tuple[float, Values]:
        logits = features @ weights
        value = (np.logaddexp(0, logits) - outcomes * logits).sum()
        slopes = (expit(logits) - outcomes) @ features + _CALIBRATION_PENALTY * weights
        return float(value + _CALIBRATION_PENALTY * weights @ weights / 2), slopes

    start, bounds = np.zeros(features.shape[1]), [(each, None) for each in least]
    return np.asarray(minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x)
