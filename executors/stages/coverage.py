"""Judges whether the best candidates answer the question."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from executors.arrays import Floats, Integers, padded
from executors.candidates import Candidates
from executors.response import Coverage
from executors.stages.signals.associations import is_associated
from executors.stages.signals.base import Features
from executors.stages.signals.hops import is_reached_by_hop
from planner.classes import QuestionClass
from planner.text.analysis import Trait, only_asks
from planner.weights import Calibration

JUDGED = 3  # candidates
_BACKGROUND = 30  # cosines that show how close a record gets by sharing the store's subjects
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
    sufficient: bool = False  # no further round is called for
    missing_words: tuple[str, ...] = ()
    missing_facets: tuple[str, ...] = ()  # their labels
    features: Mapping[str, float] = {}  # named after `Calibration`'s fields


def assess(
    candidates: Candidates, features: Features, order: Integers, *, relaxed: bool
) -> Evidence:
    """`features` are the ranking's, and `order` has the places of the candidates, best first."""
    if not len(order):
        return Evidence()
    reading, calibration = candidates.reading, candidates.plan.settings.calibration
    top, best = order[:JUDGED], order[0]
    case = _best_case(candidates, features, top)
    held = candidates.held[:, top].any(axis=1).tolist()
    facets = zip(reading.facets, facet_shares(candidates), strict=True)
    missing_facets = tuple(facet.label for facet, shares in facets if shares.max() < _FACET_MET)
    if reading.vague:
        confidence = _TOPICLESS if reading.windows or reading.order else calibration.partial
        if case["out_of_scope"] or (reading.windows and not case["dated"]):
            confidence = calibration.partial
    else:
        logit = sum(getattr(calibration, name) * value for name, value in case.items())
        confidence = (1 + math.tanh((calibration.bias + logit) / 2)) / 2
    on_point = _goes_beyond_names(candidates, held) and (
        reading.vague or case["share"] >= _DIRECT_SHARE
    )
    if relaxed or missing_facets or case["out_of_scope"] or not on_point:
        confidence *= calibration.direct  # which puts direct coverage out of reach
    if is_associated(candidates, best):  # a link does not say how two names are related
        confidence = min(max(confidence, calibration.indirect), calibration.direct * _NEARLY)
    coverage = coverage_level(confidence, calibration)
    sufficient = (
        coverage is Coverage.DIRECT
        and _WIDE_CLASSES.isdisjoint(reading.classification.classes)
        and (reading.vague or _says_it_all(candidates, best))
    )
    missing = (word for word, is_held in zip(reading.spellings, held, strict=True) if not is_held)
    return Evidence(
        confidence, coverage, sufficient, tuple(dict.fromkeys(missing)), missing_facets, case
    )


def coverage_level(confidence: float, calibration: Calibration) -> Coverage:
    if confidence >= calibration.direct:
        return Coverage.DIRECT
    if confidence >= calibration.partial:
        return Coverage.PARTIAL
    return Coverage.INDIRECT if confidence >= calibration.indirect else Coverage.NONE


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


def _says_it_all(candidates: Candidates, at: int) -> bool:
    return bool(candidates.share[at] > 0.999 and not candidates.has(Trait.ASKS)[at])


def _goes_beyond_names(candidates: Candidates, held: list[bool]) -> bool:
    """For "where does Marek live?", the name in "Marek likes tea" is not enough."""
    reading = candidates.reading
    named = {term for name in reading.names for term in name}
    others = [
        is_held for term, is_held in zip(reading.terms, held, strict=True) if term not in named
    ]
    return not others or any(others)


def _best_case(candidates: Candidates, features: Features, top: Integers) -> dict[str, float]:
    """The features of the one top candidate that makes the best case, so that several unrelated
    ones cannot add up to a case.
    """
    reading = candidates.reading
    shares = _shares_in_context(candidates, features, top)
    cosines = candidates.usual_cosines() if candidates.cosines is None else candidates.cosines
    dated, in_scope = np.zeros(len(top)), candidates.in_scope[top]
    if dates := [features[name][top] for name in ("in_window", "own_date") if name in features]:
        dated = np.max(dates, axis=0).astype(float)
        in_scope |= (dated > 0) & (candidates.involved[top] if reading.actors else True)
    cases = zip(
        shares.tolist(), cosines[top].tolist(), dated.tolist(), in_scope.tolist(), strict=True
    )
    share, cosine, date, scoped = max(cases, key=lambda x: x[0] + x[1] + x[2] / 2 + x[3] / 2)
    nearest = np.sort(cosines)[-_BACKGROUND - 1 : -1].tolist()
    background = (sum(nearest) + _UNRELATED * (_BACKGROUND - len(nearest))) / _BACKGROUND
    return {
        "share": share,
        "cosine": cosine,
        "stands_out": max(cosine - background, 0),
        "dated": date,
        "out_of_scope": float(not scoped),
        "name_missing": float(_lacks_a_name(candidates, top)),
    }


def _lacks_a_name(candidates: Candidates, top: Integers) -> bool:
    """Whether a name or an identifier in the question is in none of the top candidates."""
    reading = candidates.reading
    if reading.names and not candidates.holds_name[:, top].any(axis=1).all():
        return True
    codes = reading.identifiers
    return bool(codes) and not candidates.counts(codes)[:, top].any(axis=1).all()


def _shares_in_context(candidates: Candidates, features: Features, top: Integers) -> Floats:
    """Each top candidate's share of the question, with its neighbours and its hops."""
    held = candidates.held[:, top]
    if candidates.pool.next_turn:
        around = np.array([top, candidates.before[top], candidates.after[top]])
        held = padded(candidates.held)[:, around].max(axis=1)
    partners = []
    for rank, at in enumerate(top.tolist()):
        is_last = candidates.after[at] == len(candidates)
        if is_last and only_asks(candidates.record(at).text):
            held[:, rank] /= 2  # it has the words, and nobody has answered it
        if candidates.reading.facets or is_reached_by_hop(features, at):
            partners.append(at)
    if partners:
        held[:, 0] = np.maximum(held[:, 0], candidates.held[:, partners].max(axis=1))
    return candidates.importance @ held
