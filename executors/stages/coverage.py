"""Judges whether the best candidates answer the question."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from executors.arrays import Floats, padded
from executors.candidates import Candidates
from executors.response import Coverage
from executors.stages.signals.associations import is_associated
from executors.stages.signals.base import Features
from executors.stages.signals.hops import is_reached_by_hop
from planner.classes import QuestionClass
from planner.text.analysis import Trait, only_asks
from planner.weights import Calibration

JUDGED = 3  # candidates
_BACKGROUND = 30  # the best cosine is compared with the mean of this many runners-up
_UNRELATED = 0.1  # the cosine assumed where the store has too few records to tell
_FACET_MET = 0.5
_DIRECT_SHARE = 0.75
_NEARLY = 0.95
_TOPICLESS = 0.9  # the confidence that records from the time asked about answer "what happened"
# One good hit does not settle a question of these classes.
_WIDE_CLASSES = {QuestionClass.AGGREGATION, QuestionClass.FAMILY, QuestionClass.MULTI_HOP}


class Evidence(NamedTuple):
    confidence: float = 0.0
    coverage: Coverage = Coverage.NONE
    features: Mapping[str, float] = {}  # named after `Calibration`'s fields


def assess(candidates: Candidates, features: Features, top: list[int], *, capped: bool) -> Evidence:
    """`top` are the places of the best candidates. If `capped`, coverage cannot be direct."""
    if not top:
        return Evidence()
    reading, calibration = candidates.reading, candidates.plan.settings.calibration
    case = _best_case(candidates, features, top)
    if reading.vague:
        confidence = _TOPICLESS if reading.windows or reading.order else calibration.partial
        if case["out_of_scope"] or (reading.windows and not case["dated"]):
            confidence = calibration.partial
    else:
        logit = sum([getattr(calibration, name) * value for name, value in case.items()])
        confidence = (1 + math.tanh((calibration.bias + logit) / 2)) / 2
    on_point = (reading.vague or case["share"] >= _DIRECT_SHARE) and _beyond_names(candidates, top)
    if capped or case["out_of_scope"] or not on_point:
        confidence *= calibration.direct  # which puts direct coverage out of reach
    if is_associated(candidates, top[0]):  # a link does not say how two names are related
        confidence = min(max(confidence, calibration.indirect), calibration.direct * _NEARLY)
    return Evidence(confidence, coverage_level(confidence, calibration), case)


def coverage_level(confidence: float, calibration: Calibration) -> Coverage:
    if confidence >= calibration.direct:
        return Coverage.DIRECT
    if confidence >= calibration.partial:
        return Coverage.PARTIAL
    return Coverage.INDIRECT if confidence >= calibration.indirect else Coverage.NONE


def could_settle(candidates: Candidates, at: int) -> bool:
    """Whether this candidate alone could answer: it has every word, and does not itself ask."""
    reading = candidates.reading
    if not _WIDE_CLASSES.isdisjoint(reading.classification.classes):
        return False
    has_all = candidates.share.item(at) > 0.999
    return reading.vague or (has_all and not candidates.record(at).traits & Trait.ASKS)


def missing_words(candidates: Candidates, top: list[int]) -> list[str]:
    """The question's words that none of the `top` candidates has."""
    held = zip(candidates.reading.spellings, _held_by_any(candidates, top), strict=True)
    return list(dict.fromkeys([word for word, is_held in held if not is_held])) if top else []


def missing_facets(candidates: Candidates) -> list[str]:
    """The labels of the facets that no candidate covers."""
    facets = zip(candidates.reading.facets, facet_shares(candidates), strict=True)
    return [facet.label for facet, shares in facets if len(shares) and shares.max() < _FACET_MET]


def facet_shares(candidates: Candidates) -> list[Floats]:
    """For each side of a comparison or part of a question, how well each candidate covers it."""
    reading, shares = candidates.reading, []
    for facet in reading.facets:
        if facet.terms:
            weights = candidates.importance * [term in facet.terms for term in reading.terms]
            shares.append(weights @ candidates.held / weights.sum())
        else:
            shares.append(candidates.involving(facet.actors).astype(float))
    return shares


def _held_by_any(candidates: Candidates, top: list[int]) -> list[bool]:
    return list(map(any, candidates.held.take(top, axis=1).tolist()))


def _beyond_names(candidates: Candidates, top: list[int]) -> bool:
    """For "where does Marek live?", the name in "Marek likes tea" is not enough."""
    reading = candidates.reading
    named = {term for name in reading.names for term in name}
    held = zip(reading.terms, _held_by_any(candidates, top), strict=True)
    others = [is_held for term, is_held in held if term not in named]
    return not others or any(others)


def _best_case(candidates: Candidates, features: Features, top: list[int]) -> dict[str, float]:
    """Of the one top candidate that makes the best case, so that unrelated ones cannot add up."""
    cosines = candidates.usual_cosines() if candidates.cosines is None else candidates.cosines
    dates = [features[name] for name in ("in_window", "own_date") if name in features]
    cases = []
    for at, share in zip(top, _shares_in_context(candidates, features, top), strict=True):
        dated = float(max([each.item(at) for each in dates], default=0))
        by_right_people = not candidates.reading.actors or candidates.involved.item(at)
        in_scope = candidates.in_scope.item(at) or (dated > 0 and by_right_people)
        cases.append((share, cosines.item(at), dated, in_scope))
    share, cosine, dated, in_scope = max(cases, key=lambda c: c[0] + c[1] + (c[2] + c[3]) / 2)
    nearest = sorted(cosines.tolist())[-_BACKGROUND - 1 : -1]
    background = (sum(nearest) + _UNRELATED * (_BACKGROUND - len(nearest))) / _BACKGROUND
    return {
        "share": share,
        "cosine": cosine,
        "stands_out": max(cosine - background, 0),
        "dated": dated,
        "out_of_scope": float(not in_scope),
        "name_missing": float(_lacks_a_name(candidates, top)),
    }


def _lacks_a_name(candidates: Candidates, top: list[int]) -> bool:
    """Whether a name or an identifier in the question is in none of the top candidates."""
    reading = candidates.reading
    if reading.names and not all(map(any, candidates.holds_name.take(top, axis=1).tolist())):
        return True
    codes = reading.identifiers
    return bool(codes) and not candidates.counts(codes)[:, top].any(axis=1).all()


def _shares_in_context(candidates: Candidates, features: Features, top: list[int]) -> list[float]:
    """Each top candidate's share of the question, with its neighbours and its hops."""
    (before, after), none = candidates.adjacent, len(candidates)
    around = np.array([top, before[top], after[top]])
    held = np.maximum.reduce(padded(candidates.held).take(around, axis=1), axis=1)
    for rank, at in enumerate(top):
        if after[at] == none and only_asks(candidates.record(at).text):
            held[:, rank] /= 2  # it has the words, and nobody has answered it
    has_facets = bool(candidates.reading.facets)
    if partners := [at for at in top if has_facets or is_reached_by_hop(features, at)]:
        held[:, 0] = np.maximum(held[:, 0], candidates.held[:, partners].max(axis=1))
    return list(candidates.importance.dot(held).tolist())
