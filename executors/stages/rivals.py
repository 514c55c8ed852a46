"""Checks a direct answer for a later record that may change it, in words that no rule reads."""

from copy import copy

import numpy as np

from executors.candidates import Candidates
from executors.response import Coverage
from executors.stages.claims import fact_asked
from executors.stages.coverage import JUDGED, coverage_level
from executors.stages.ranking import Ranking
from executors.stages.signals.roles import is_anothers
from executors.stores.table.records import NO_TIME
from executors.text_cache import cached_by_text
from planner.classes import QuestionClass
from planner.facts.clauses import is_past
from planner.facts.doubts import Doubt, doubt, remarks_in, repeats
from planner.question.tense import TimeAsked
from planner.text.analysis import Trait
from planner.text.tokenizer import terms, tokens
from planner.weights import Signal

_FIRST_FEW = 10  # candidates
_LONGEST_NOTE = 25  # terms; a longer record with no actor is an article
_MOST_VALUES = 3
_NEARLY_SURE = 0.999  # a confidence of 1 would stay direct when scaled
# In milliseconds. What is said in one sitting is one account, unless it corrects a value.
_LEAST_GAP = {Doubt.NEW_VALUE: 60_000, Doubt.SAME_THING: 3_600_000}
# These ask for several things, so a second value is not a conflict.
_MANY = {QuestionClass.AGGREGATION, QuestionClass.FAMILY, QuestionClass.COMPARISON}

_remarks = cached_by_text(remarks_in)


def with_rival(ranking: Ranking) -> Ranking:
    """If there is such a record, both are hits, a note names them, and coverage is not direct."""
    if ranking.evidence.coverage is not Coverage.DIRECT or not _asks_for_now(ranking.candidates):
        return ranking
    first = ranking.order[:_FIRST_FEW].tolist()
    best = next((at for at in first[:JUDGED] if _may_tell(ranking, at)), None)
    if best is None or _is_list(ranking.candidates, first):
        return ranking
    later = [at for at in first if _may_follow(ranking.candidates, best, at)]
    doubts = _doubts(ranking.candidates, best, [at for at in later if _may_tell(ranking, at)])
    if not doubts:
        return ranking
    if values := [at for at, each in doubts.items() if each is Doubt.NEW_VALUE]:
        return _unsure(ranking, best, values[0], is_rival_first=True)
    return _unsure(ranking, best, min(doubts, key=first.index), is_rival_first=False)


def _asks_for_now(candidates: Candidates) -> bool:
    reading = candidates.reading
    if reading.order or reading.beside or reading.windows:
        return False
    if not candidates.plan.settings.uses(Signal.RECENCY):
        return False
    words = tokens(candidates.plan.request.question)
    if len(words) > 1 and words[0] in ("who", "what") and is_past(words[1]):  # "who built it?"
        return False
    fact = fact_asked(candidates) if _MANY.isdisjoint(reading.classification.classes) else None
    return fact is not None and fact.tense.when is TimeAsked.NOW


def _is_list(candidates: Candidates, first: list[int]) -> bool:
    """Keywords that match many numbered records are a look-up: "invoice 7", "invoice 8"."""
    matches = candidates.held.all(axis=0) & candidates.has(Trait.TELLS_NUMBER)
    return not candidates.reading.is_question and int(matches[first].sum()) > _MOST_VALUES


def _may_tell(ranking: Ranking, at: int) -> bool:
    """Whether it is someone's current word on their own affairs, and not advice or an article."""
    candidates = ranking.candidates
    if candidates.times[at] == NO_TIME or at in ranking.recency.successors:
        return False
    if candidates.by_assistant[at] or is_anothers(candidates, ranking.features, at):
        return False
    if candidates.is_summary is not None and candidates.is_summary[at]:
        return False
    is_note = candidates.reading.voice or candidates.lengths[at] <= _LONGEST_NOTE
    return bool(is_note or candidates.record(at).actor)


def _may_follow(candidates: Candidates, best: int, at: int) -> bool:
    if candidates.times[at] <= candidates.times[best]:
        return False
    old, new = candidates.record(best), candidates.record(at)
    labels = (old.actor, new.actor), (old.scoped_key(), new.scoped_key()), (old.title, new.title)
    return all(one == other or not (one and other) for one, other in labels)


def _doubts(candidates: Candidates, best: int, later: list[int]) -> dict[int, Doubt]:
    """The newest first."""
    if not later:
        return {}
    asked = frozenset(candidates.reading.terms)
    told = _remarks(candidates.record(best).text)
    old = max(told, key=lambda each: len(asked.intersection(each.stems)), default=None)
    if not old or 2 * len(asked.intersection(old.stems)) < len(asked):
        return {}  # no one sentence states the fact
    # The people in a conversation call each other by name whatever they talk about.
    people = terms(" ".join(name for name in candidates.plan.catalog.actors if name))
    old = old._replace(names=old.names.difference(people)) if old.names else old
    found = {}
    for at in sorted(later, key=candidates.times.__getitem__, reverse=True):
        remarks = _remarks(candidates.record(at).text)
        gap = candidates.times[at] - candidates.times[best]
        raised = {doubt(old, asked, new) for new in remarks if new not in told}
        if kinds := [each for each, least in _LEAST_GAP.items() if each in raised and gap >= least]:
            found[at] = kinds[0]
        elif any(repeats(old, new) for new in remarks):
            break  # it was said again, after whatever is left
    return found


def _unsure(ranking: Ranking, best: int, rival: int, *, is_rival_first: bool) -> Ranking:
    calibration, recency = ranking.candidates.plan.settings.calibration, ranking.recency
    lead = [rival, best] if is_rival_first else [best]  # the conflict makes both hits in any case
    result = copy(ranking)
    result.order = np.concatenate([lead, ranking.order[~np.isin(ranking.order, lead)]])
    result.top = result.order[:JUDGED].tolist()
    # Each rank keeps its score, scaled as the confidence is unless a reranker gave it.
    result.scores = ranking.scores.copy()
    scale = 1.0 if ranking.reranked else calibration.direct
    result.scores[result.order] = scale * ranking.scores[ranking.order]
    confidence = min(ranking.evidence.confidence, _NEARLY_SURE) * calibration.direct
    result.evidence = ranking.evidence._replace(
        confidence=confidence, coverage=coverage_level(confidence, calibration)
    )
    reasons = {best: "a later record may change this", rival: "a later word on the same subject"}
    result.recency = recency._replace(
        reasons={**recency.reasons, **reasons},
        update=recency.update._replace(rivals=(best, rival), is_unsure=True),
    )
    return result
