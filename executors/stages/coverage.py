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
from executors.stages.signals.roles import is_anothers
from executors.stages.subjects import owned_terms
from planner.classes import QuestionClass
from planner.question.expansion import LIGHT_VERBS, MEASURES
from planner.text.analysis import Trait, only_asks
from planner.text.spellings import currencies_by_amount
from planner.weights import Calibration

JUDGED = 3  # candidates
_BACKGROUND = 30  # the best cosine is compared with the mean of this many runners-up
_UNRELATED = 0.1  # the cosine assumed where the store has too few records to tell
_LEAST_COSINE = 0.3  # of evidence that has none of the question's words
_FIELD = 20  # the winner's lead is measured over the candidate this far behind
_USUAL_LEAD = 4.0  # in log-odds
_TURNS_OF_DISCUSSION = 10
_SHORT_QUESTION = 6  # terms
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


def assess(
    candidates: Candidates, features: Features, logits: Floats, order: Integers, *, capped: bool
) -> Evidence:
    """`order` has the candidates' places, best first. If `capped`, coverage cannot be direct."""
    if not (top := order[:JUDGED].tolist()):
        return Evidence()
    reading, calibration = candidates.reading, candidates.plan.settings.calibration
    held = _held_in_context(candidates, features, order)
    best, case = _best_case(candidates, features, top, held)
    case |= _shape_of_ranking(candidates, logits, order)
    if reading.vague:
        confidence = _TOPICLESS if reading.windows or reading.order else calibration.partial
        if case["out_of_scope"] or (reading.windows and not case["dated"]):
            confidence = calibration.partial
    else:
        logit = sum([getattr(calibration, name) * value for name, value in case.items()])
        confidence = (1 + math.tanh((calibration.bias + logit) / 2)) / 2
    on_point = reading.vague or (
        case["share"] >= _DIRECT_SHARE and _has_key_words(candidates, held[:, best])
    )
    capped = capped or _in_other_currency(candidates, top[0])
    if capped or case["out_of_scope"] or not (on_point and _beyond_names(candidates, top)):
        confidence *= calibration.direct  # which puts direct coverage out of reach
    if not reading.vague and _is_remote(case["share"], case["cosine"]):
        confidence = min(confidence, calibration.indirect * _NEARLY)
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


def _is_remote(share: float, cosine: float) -> bool:
    """Whether it has few of the question's words, and its meaning does not make up for that."""
    return share < 0.5 and cosine + share / 3 < _LEAST_COSINE


def _held_by_any(candidates: Candidates, top: list[int]) -> list[bool]:
    return list(map(any, candidates.held.take(top, axis=1).tolist()))


def _beyond_names(candidates: Candidates, top: list[int]) -> bool:
    """For "where does Marek live?", the name in "Marek likes tea" is not enough."""
    reading = candidates.reading
    named = {term for name in reading.names for term in name}
    held = zip(reading.terms, _held_by_any(candidates, top), strict=True)
    others = [is_held for term, is_held in held if term not in named]
    return not others or any(others)


def _in_other_currency(candidates: Candidates, at: int) -> bool:
    """Terms carry no sign, so "$48,000" matches "€48,000"."""
    if not (asked := currencies_by_amount(candidates.plan.request.question)):
        return False
    held = currencies_by_amount(candidates.record(at).text)
    return any(signs.isdisjoint(held.get(amount, signs)) for amount, signs in asked.items())


def _has_key_words(candidates: Candidates, held: Floats) -> bool:
    """One word can make all the difference, as "cancel" does, or the "cat" of "my cat".

    Only a long question has words to spare.
    """
    terms = candidates.reading.terms
    missing = {term for term, share in zip(terms, held.tolist(), strict=True) if not share}
    if not (missing := missing - LIGHT_VERBS - MEASURES):
        return True
    return len(terms) > _SHORT_QUESTION and missing.isdisjoint(owned_terms(candidates))


def _shape_of_ranking(candidates: Candidates, logits: Floats, order: Integers) -> dict[str, float]:
    """A search that has found its answer has a clear winner, and its runners-up are beside it."""
    # Too few candidates cannot tell, and a discussion has no single winner.
    if len(order) <= _FIELD or candidates.reading.asks_discussion:
        return {"lead": 0.0, "gathered": 0.0}
    ranked = np.sort(logits)
    lead = min(ranked.item(-1) - ranked.item(-1 - _FIELD), 3 * _USUAL_LEAD) / _USUAL_LEAD - 1
    first, *others = candidates.threads[order[:5]].tolist()
    return {"lead": lead, "gathered": others.count(first) / 4 - 0.5 if first else 0.0}


def _best_case(
    candidates: Candidates, features: Features, top: list[int], held: Floats
) -> tuple[int, dict[str, float]]:
    """The rank and features of one top candidate, so that unrelated ones cannot add up."""
    cosines = candidates.usual_cosines() if candidates.cosines is None else candidates.cosines
    dates = [features[name] for name in ("in_window", "own_date") if name in features]
    cases = []
    for at, share in zip(top, candidates.importance.dot(held).tolist(), strict=True):
        dated = float(max([each.item(at) for each in dates], default=0))
        by_right_people = not candidates.reading.actors or candidates.involved.item(at)
        in_scope = candidates.in_scope.item(at) or (dated > 0 and by_right_people)
        in_scope = in_scope and not is_anothers(candidates, features, at)
        cases.append((share, cosines.item(at), dated, in_scope))
    best = max(cases, key=lambda c: c[0] + c[1] + (c[2] + c[3]) / 2)
    share, cosine, dated, in_scope = best
    nearest = sorted(cosines.tolist())[-_BACKGROUND - 1 : -1]
    background = (sum(nearest) + _UNRELATED * (_BACKGROUND - len(nearest))) / _BACKGROUND
    return cases.index(best), {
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


def _held_in_context(candidates: Candidates, features: Features, order: Integers) -> Floats:
    """For each top candidate, a column of the terms that it holds with its neighbours and hops."""
    top = order[:JUDGED].tolist()
    (before, after), none = candidates.adjacent, len(candidates)
    around = np.array([top, before[top], after[top]])
    if "assistant" in features:  # its reply repeats the question's words, and confirms nothing
        around[1:][np.append(features["assistant"], False)[around[1:]]] = none
    held = np.maximum.reduce(padded(candidates.held).take(around, axis=1), axis=1)
    for rank, at in enumerate(top):
        if after[at] == none and only_asks(candidates.record(at).text):
            held[:, rank] /= 2  # it has the words, and nobody has answered it
    has_facets = bool(candidates.reading.facets)
    partners = [at for at in top if has_facets or is_reached_by_hop(features, at)]
    if "discussion" in features:  # its words are spread over many turns
        partners += [
            at
            for at in order[:_TURNS_OF_DISCUSSION].tolist()
            if candidates.threads[at] == candidates.threads[top[0]]
        ]
    if partners:
        held[:, 0] = np.maximum(held[:, 0], candidates.held[:, partners].max(axis=1))
    return np.asarray(held)
