"""Puts first the value of a fact that held at the time asked about, where no key says which."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from executors.arrays import Floats
from executors.candidates import Candidates
from executors.response import Coverage
from executors.stages.claims import AskedFact, FactClaim, Relation, fact_asked
from executors.stages.coverage import Evidence
from executors.stages.histories import History, Spell, history_of
from executors.stages.scoring import EDGE
from executors.stores.table.records import NO_TIME
from planner.classes import QuestionClass
from planner.facts.statements import CHANGE_VERBS, Status
from planner.question.tense import Tense, TimeAsked
from planner.text.analysis import Trait
from planner.text.tokenizer import terms
from planner.times import from_milliseconds, in_zone

# These ask for several things, so a second value is not a conflict.
_MANY = {QuestionClass.FAMILY, QuestionClass.COMPARISON}
MAY_CONFLICT = "may conflict: check which still holds"
_LATER = "a later word on the same subject"
_MOST_VALUES = 3  # keywords that match more are a look-up in a list: "invoice 7", "invoice 8"
_MOST_WORDS = 0.5
_ALMOST_AS_GOOD = 0.5  # in log-odds
_CHANGE_TERMS = frozenset(terms(f"{CHANGE_VERBS} joined started began got went"))


class Update(NamedTuple):
    """What the records say of the fact asked about. Candidates are given by their places."""

    history: History | None = None
    reasons: Mapping[int, str] = {}
    chosen: int | None = None  # the value asked for, where the fact has had several
    rivals: tuple[int, ...] = ()  # two that may conflict, the earlier first
    is_unsure: bool = False  # which rules out direct coverage


def apply_update(candidates: Candidates, logits: Floats, superseded: Collection[int]) -> Update:
    """Changes `logits`."""
    fact = fact_asked(candidates)
    if not fact:
        return Update()
    if not (history := history_of(fact, logits, superseded)):
        return (
            _restated(candidates, logits, superseded)
            if fact.tense.when is TimeAsked.NOW
            else Update()
        )
    if fact.tense.when is TimeAsked.NOW:
        return _current(history, logits)
    return _earlier(history, fact.tense, logits)


def with_update(evidence: Evidence, update: Update) -> Evidence:
    """At least partial if the value was traced, since its record may lack the question's words."""
    if update.chosen is None or not (history := update.history):
        return evidence
    floor = history.fact.candidates.plan.settings.calibration.partial
    if evidence.confidence >= floor or not history.fact.is_full_answer(history.answer.statement):
        return evidence
    return evidence._replace(confidence=floor, coverage=Coverage.PARTIAL)


def conflict_note(candidates: Candidates, update: Update) -> str:
    def dated(at: int) -> str:
        time = in_zone(from_milliseconds(int(candidates.times[at])), candidates.plan.request.tz)
        return f"{candidates.record(at).id} ({time.date()})"

    return f"{' and '.join(map(dated, update.rivals))} {MAY_CONFLICT}"


def _restated(candidates: Candidates, logits: Floats, superseded: Collection[int]) -> Update:
    """For text that the rules cannot read: the newest of those that match alike goes first."""
    held, best = candidates.held, logits.argmax()
    if candidates.share[best] < _MOST_WORDS or (then := candidates.times[best]) == NO_TIME:
        return Update()
    alike = (candidates.times > then) & (logits >= logits[best] - _ALMOST_AS_GOOD)
    alike &= (held >= held[:, best, np.newaxis]).all(axis=0) & ~candidates.has(Trait.ENDS_ASKING)
    alike[list(superseded)] = False
    if not alike.any():
        return Update()
    newest = int(np.where(alike, candidates.times, NO_TIME).argmax())
    logits[newest] = logits[best] + EDGE
    return Update(reasons={newest: _LATER})


def _current(history: History, logits: Floats) -> Update:
    fact, _, spells, maybe = history
    reading = fact.candidates.reading
    is_series = len(spells) > _MOST_VALUES and not reading.is_question
    asks_many = is_series or not _MANY.isdisjoint(reading.classification.classes)
    if asks_many and spells[-1].link is not Relation.REPLACES:
        return Update(history)
    newest = _best_of(spells[-1], logits)
    last = spells[-1].claims[-1].statement
    is_over = last.status is Status.FORMER or not fact.gives_value(last)
    older = [at for spell in spells[:-1] if (at := _best_of(spell, logits)) != newest]
    reasons: dict[int, str] = {}
    rivals: tuple[int, ...] = ()
    if older:
        _lead(history, logits, [newest, older[-1]])
        reasons = dict.fromkeys(older, "a later record changes this")
        reasons[newest] = _LATER
        if spells[-1].link is Relation.DIFFERS:
            rivals = (older[-1], newest)
    elif not is_over and _outdates_best(history, newest, logits):
        _lead(history, logits, [newest])
        reasons[newest] = "states the fact asked about"
    if maybe and not rivals:
        rivals = (newest, maybe.at)
        logits[maybe.at] = logits[newest] - EDGE / 2
        reasons[maybe.at] = "a later change, perhaps to the same thing"
    if rivals:
        reasons[rivals[0]] = "a later record may change this"
    # The older record's words must not make the newer one look like a direct answer.
    is_reworded = bool(older) and fact.candidates.share[newest] < fact.candidates.share[older].max()
    leads = logits[newest] >= logits.max()
    is_unsure = bool(rivals or is_reworded or (is_over and leads and last.status is Status.FORMER))
    is_unsure = is_unsure or (is_over and bool(older))
    return Update(history, reasons, newest if older else None, rivals, is_unsure)


def _outdates_best(history: History, at: int, logits: Floats) -> bool:
    """Whether the record at `at`, which gives the fact's only value, should go before the best.

    It does if it plainly states the attribute asked about, and the best match is older or has none
    of the question's words.
    """
    fact, best = history.fact, int(logits.argmax())
    statement, candidates = history.answer.statement, fact.candidates
    if (
        at == best
        or statement.is_vague
        or fact.attribute_of(statement) not in fact.sole_attributes()
    ):
        return False
    return bool(candidates.times[at] > candidates.times[best] or not candidates.share[best])


def _earlier(history: History, tense: Tense, logits: Floats) -> Update:
    spells = history.spells
    if (following := _following(spells, tense)) is None:
        return Update(history)
    before = [each for each in spells[:following] if _has_value(history.fact, each)]
    if not before:
        # Only the current value is known, unless its own record tells of the one before.
        statements = [claim.statement for claim in spells[following].claims]
        looks_back = any(each.status is Status.FORMER or each.left for each in statements)
        is_current = any(each.status is not Status.DONE for each in statements)
        is_unsure = is_current and not looks_back and tense.when is TimeAsked.EARLIER
        return Update(history, is_unsure=is_unsure)
    wanted = _best_of(before[0 if tense.when is TimeAsked.AT_FIRST else -1], logits)
    _lead(history, logits, [wanted, _best_of(spells[following], logits)])
    return Update(history, {wanted: "what held before a later change"}, wanted)


def _following(spells: list[Spell], tense: Tense) -> int | None:
    """Which spell came after the one asked for. None if "before" names something else."""
    if not tense.until:
        return len(spells) - 1
    named = set(tense.until) - _CHANGE_TERMS
    held = [len(named & _value_terms(spell.claims)) for spell in spells]
    if any(held):
        return max(range(len(spells)), key=lambda number: (held[number], number))
    return len(spells) - 1 if len(named) < len(tense.until) else None


def _value_terms(claims: list[FactClaim]) -> set[str]:
    return {term for claim in claims for term in claim.statement.values.words}


def _has_value(fact: AskedFact, spell: Spell) -> bool:
    return any(fact.gives_value(claim.statement) for claim in spell.claims)


def _best_of(spell: Spell, logits: Floats) -> int:
    return max(reversed([claim.at for claim in spell.claims]), key=logits.__getitem__)


def _lead(history: History, logits: Floats, places: list[int]) -> None:
    """Puts these in order above the fact's other records, and above all if it is the one asked."""
    members = [claim.at for spell in history.spells for claim in spell.claims]
    request = history.fact.candidates.plan.request
    is_full = history.fact.is_full_answer(history.answer.statement)
    best = (
        logits.max() if is_full and not (request.prefer or request.kinds) else logits[members].max()
    )
    for step, at in enumerate(reversed(list(dict.fromkeys(places))), 1):
        logits[at] = best + step * EDGE
