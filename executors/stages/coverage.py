"""Judges whether the candidates address the question."""

from dataclasses import dataclass, field

import numpy as np

from executors.response import Coverage
from executors.stages.fusion import Fused
from executors.stages.matching import Matches, Values
from executors.stages.signals.conversation import padded
from executors.stages.signals.facets import facet_shares
from planner.classes import QuestionClass
from planner.text.analysis import Trait, only_asks
from planner.weights import Calibration

JUDGED = 3  # hits
_BACKGROUND = 30  # cosines that show how close a record gets by sharing the store's subjects
_UNRELATED = 0.1  # the cosine assumed where the store has too few records to tell
_FACET_MET = 0.5
_DIRECT_SHARE = 0.75
_NEARLY = 0.95
_TOPICLESS = 0.9  # the confidence that records from the time asked about answer "what happened"
_WIDE_CLASSES = (QuestionClass.AGGREGATION, QuestionClass.FAMILY, QuestionClass.MULTI_HOP)


@dataclass(frozen=True, slots=True)
class Evidence:
    confidence: float = 0.0
    coverage: Coverage = Coverage.NONE
    sufficient: bool = False  # no further round is called for
    missing_words: tuple[str, ...] = ()
    missing_facets: tuple[int, ...] = ()
    features: dict[str, float] = field(default_factory=dict)  # named after `Calibration`'s fields


def assess(matches: Matches, fused: Fused, order: list[int], *, relaxed: bool) -> Evidence:
    if not order:
        return Evidence()
    reading, calibration = matches.plan.reading, matches.plan.settings.calibration
    top, best = order[:JUDGED], order[0]
    features = _features(matches, fused, top)
    missing_facets = tuple(
        at for at, share in enumerate(facet_shares(matches).T) if share.max() < _FACET_MET
    )
    if reading.vague:
        confidence = _TOPICLESS if reading.windows or reading.order else calibration.partial
        if features["out_of_scope"] or (reading.windows and not features["dated"]):
            confidence = calibration.partial
    else:
        logit = sum(getattr(calibration, name) * value for name, value in features.items())
        confidence = float(sigmoid(np.array(calibration.bias + logit)))
    if (
        relaxed
        or missing_facets
        or features["out_of_scope"]
        or not _on_point(matches, features, top)
    ):
        confidence *= calibration.direct  # which puts direct coverage out of reach
    if best in fused.ways:  # a link does not say how two names are related
        confidence = min(max(confidence, calibration.indirect), calibration.direct * _NEARLY)
    coverage = coverage_level(confidence, calibration)
    whole = reading.vague or (matches.share[best] > 0.999 and not matches.has(Trait.ASKS)[best])
    held = matches.held[top].max(axis=0)
    return Evidence(
        confidence,
        coverage,
        coverage is Coverage.DIRECT and whole and not any(map(reading.is_a, _WIDE_CLASSES)),
        tuple(word for word, has in zip(reading.spellings, held, strict=True) if not has),
        missing_facets,
        features,
    )


def coverage_level(confidence: float, calibration: Calibration) -> Coverage:
    floors = (
        (calibration.direct, Coverage.DIRECT),
        (calibration.partial, Coverage.PARTIAL),
        (calibration.indirect, Coverage.INDIRECT),
    )
    return next((coverage for floor, coverage in floors if confidence >= floor), Coverage.NONE)


def sigmoid(logits: Values) -> Values:
    return np.asarray((1 + np.tanh(logits / 2)) / 2)


def _on_point(matches: Matches, features: dict[str, float], top: list[int]) -> bool:
    """Whether the words go beyond the subject: "Marek likes tea" does not say where he lives."""
    reading = matches.plan.reading
    named = {term for name in reading.names for term in name}
    asked = [at for at, term in enumerate(reading.terms) if term not in named]
    beyond_names = not asked or bool(matches.held[top][:, asked].any())
    return beyond_names and (reading.vague or features["share"] >= _DIRECT_SHARE)


def _features(matches: Matches, fused: Fused, top: list[int]) -> dict[str, float]:
    """Of the one top hit that makes the best case, so that unrelated hits cannot make one up."""
    reading = matches.plan.reading
    shares, cosines = _shares_in_context(matches, fused, top), matches.likely_cosines
    dated = np.zeros(len(matches))
    for name in fused.features.keys() & {"in_window", "own_date"}:
        dated = np.maximum(dated, fused.features[name])
    in_scope = matches.in_scope | (dated > 0) & (matches.involved if reading.actors else True)
    at = int((shares + (cosines + dated / 2 + in_scope / 2)[top]).argmax())
    row = top[at]
    nearest = np.sort(cosines)[::-1][1 : _BACKGROUND + 1]
    background = (nearest.sum() + _UNRELATED * (_BACKGROUND - len(nearest))) / _BACKGROUND
    wanted = [*reading.names, *((code,) for code in reading.identifiers)]
    return {
        "share": float(shares[at]),
        "cosine": float(cosines[row]),
        "stands_out": float(max(cosines[row] - background, 0)),
        "dated": float(dated[row]),
        "out_of_scope": float(not in_scope[row]),
        "name_missing": float(any((matches.find(name)[top] < 0).all() for name in wanted)),
    }


def _shares_in_context(matches: Matches, fused: Fused, top: list[int]) -> Values:
    """Each top hit's share of the question, with its neighbours and the hits it is linked to."""
    held = padded(matches.held)
    together = held[np.array([top, matches.before[top], matches.after[top]])].max(axis=0)
    for at, row in enumerate(top):
        if matches.after[row] == len(matches) and only_asks(matches.entries[row].text):
            together[at] /= 2  # it has the words, and nobody has answered it
    partners = [row for row in top if matches.plan.reading.facets or row in fused.paths]
    if partners:
        together[0] = np.maximum(together[0], held[partners].max(axis=0))
    return np.asarray(together @ matches.importance)
