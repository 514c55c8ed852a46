"""Follows a fact through time, from the best answer to the values before and after it."""

from collections.abc import Collection
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from executors.arrays import Floats, Integers, Mask
from executors.candidates import Candidates
from executors.stages.claims import AskedFact, FactClaim, Relation
from executors.stores.table.records import NO_TIME
from planner.facts.statements import CHANGE_VERBS, Status
from planner.text.analysis import Trait
from planner.text.tokenizer import terms
from planner.times import to_milliseconds

_ANSWERS_TRIED = 3
_MOST_READ = 16  # candidates whose text is read
_FAIR_SHARE = 0.4  # of the question's words
_ALMOST_ALL = 0.7
_LONGEST_NOTE = 25  # terms
_TERSE = 8  # terms
_CHANGE_TERMS = terms(f"{CHANGE_VERBS} new gave rid took went")


class Spell(NamedTuple):
    """The claims that give one value, oldest first."""

    claims: list[FactClaim]
    link: Relation | None  # to the spell before it


class History(NamedTuple):
    fact: AskedFact
    answer: FactClaim  # the best ranked, from which the others were found
    spells: list[Spell]  # oldest first
    maybe: FactClaim | None  # a later change, which may or may not be to this fact


def history_of(fact: AskedFact, logits: Floats, superseded: Collection[int]) -> History | None:
    """None if none of the best candidates states the fact."""
    candidates = fact.candidates
    usable = _usable(candidates, logits, superseded)
    if not (answer := _best_answer(fact, order := np.argsort(-logits, kind="stable"), usable)):
        return None
    clues = _clues(fact, answer) * (usable & _may_share_key(candidates, answer.at))
    places = order[np.argsort(-clues[order], kind="stable")[:_MOST_READ]]
    read = dict.fromkeys([answer.at, *places[clues[places] > 0].tolist()])
    wanted = fact.clues.union(_CHANGE_TERMS, answer.statement.values.terms, answer.statement.left)
    claims = [
        claim
        for at in read
        for claim in fact.claims_of(at, lambda held: not held.isdisjoint(wanted))
    ]
    claims.sort(key=lambda claim: _moment(candidates, claim))
    middle = claims.index(answer)
    spells = [Spell([answer], None)]
    maybe = _follow_forward(fact, answer, claims[middle + 1 :], spells)
    _follow_back(fact, answer, claims[:middle], spells)
    return History(fact, answer, spells, maybe)


def _best_answer(fact: AskedFact, order: Integers, usable: Mask) -> FactClaim | None:
    """Among the best candidates, or any that tells of the attribute asked about."""
    candidates = fact.candidates
    if not candidates.reading.voice:  # an article tells of many changes, and none is an update
        usable = usable & ((candidates.lengths <= _LONGEST_NOTE) | (candidates.codes("actor") > 0))
    best = order[:_ANSWERS_TRIED]
    tried = best[usable[best] & (candidates.share[best] >= _FAIR_SHARE)].tolist()
    if attributes := fact.sole_attributes():
        keywords = terms(" ".join(each.keywords for each in attributes))
        tried = best[usable[best]].tolist()
        tried += order[(usable & _holding(candidates, keywords))[order]][:_MOST_READ].tolist()
    answers = filter(None, map(fact.answer_in, dict.fromkeys(tried)))
    return max(
        answers,
        key=lambda c: (bool(fact.attribute_of(c.statement)), fact.is_full_answer(c.statement)),
        default=None,
    )


def _clues(fact: AskedFact, answer: FactClaim) -> Integers:
    """How many signs there are that each candidate bears on the answer. Others are not read."""
    candidates, statement = fact.candidates, answer.statement
    changes = _holding(candidates, _CHANGE_TERMS) | candidates.has(Trait.TELLS_CHANGE)
    share = np.dot(
        [fact.weights.get(term, 0) for term in candidates.reading.terms], candidates.held
    )
    share /= share[answer.at] or 1
    signs = [share >= _ALMOST_ALL, changes & (share > 0), _holding(candidates, [*statement.left])]
    if attribute := fact.attribute_of(statement):
        signs.append(_holding(candidates, terms(attribute.keywords)))
    # A terse change need not say what it is about.
    is_terse = (candidates.lengths <= _TERSE) & (candidates.times >= candidates.times[answer.at])
    signs.append(is_terse & changes)
    signs.append(_holding(candidates, [*statement.values.terms]) & (changes | is_terse))
    if statement.values.numbers and (thread := candidates.threads[answer.at]):
        signs.append(is_terse & (candidates.threads == thread) & candidates.has(Trait.TELLS_NUMBER))
    count: Integers = np.sum(signs, axis=0)
    if statement.is_personal and not (
        attribute and fact.people
    ):  # which only the same speaker can change
        count *= candidates.speakers == candidates.speakers[answer.at]
    return count


def _usable(candidates: Candidates, logits: Floats, superseded: Collection[int]) -> Mask:
    """What an assistant says is advice, unless the question asks for it or nobody else speaks."""
    usable = (candidates.times > NO_TIME) & np.isfinite(logits)
    usable[list(superseded)] = False
    roles, reading = candidates.plan.catalog.roles, candidates.reading
    advisers = set(roles.assistants).difference(reading.speakers, reading.actors)
    if advisers and (by_others := usable & ~candidates.labelled("actor", advisers)).any():
        usable = by_others
    return usable if candidates.is_summary is None else usable & ~candidates.is_summary


def _holding(candidates: Candidates, wanted: list[str]) -> Mask:
    if not wanted:
        return np.zeros(len(candidates), bool)
    return np.asarray(candidates.counts(wanted).any(axis=0))


def _may_share_key(candidates: Candidates, at: int) -> Mask:
    """Records with different keys are about different things."""
    keys = candidates.codes("key")
    return np.asarray((keys == 0) | (keys[at] == 0) | (keys == keys[at]))


def _moment(candidates: Candidates, claim: FactClaim) -> tuple[int, int, int]:
    """When it held, which is before it was written if it looks back."""
    written, position = candidates.table.sort_key(candidates.row_list[claim.at])
    statement, held = claim.statement, written
    if statement.year:
        held = min(written, to_milliseconds(datetime(statement.year + 1, 1, 1, tzinfo=UTC)))
    elif statement.year == 0 or statement.status is Status.FORMER:
        held = NO_TIME
    return held, written, position


def _follow_forward(
    fact: AskedFact, answer: FactClaim, later: list[FactClaim], spells: list[Spell]
) -> FactClaim | None:
    maybe = None
    for claim in later:
        last = spells[-1].claims[-1]
        link = fact.link(last, claim, answer)
        if claim.at == last.at and not fact.gives_value(last.statement):
            if link or _completes(fact, claim):  # "I quit Pellam and joined Orrin"
                spells[-1].claims.append(claim)
        elif claim.at == last.at and last.statement.status is not Status.FORMER:
            continue  # a record does not conflict with itself
        elif link is Relation.REPEATS:
            spells[-1].claims.append(claim)
            maybe = None
        elif link is Relation.MAY_REPLACE:
            maybe = claim
        elif link:
            spells.append(Spell([claim], link))
            maybe = None
    return maybe


def _completes(fact: AskedFact, claim: FactClaim) -> bool:
    statement = claim.statement
    is_new = statement.status is Status.CHANGED and not statement.subject - fact.asked
    return is_new and fact.gives_value(statement)


def _follow_back(
    fact: AskedFact, answer: FactClaim, earlier: list[FactClaim], spells: list[Spell]
) -> None:
    for claim in reversed(earlier):
        first = spells[0].claims[0]
        is_former = claim.statement.status is Status.FORMER
        if (claim.at == first.at and not is_former) or claim.statement.status is Status.ENDED:
            continue
        if fact.is_answer(claim):
            link = fact.link(claim, first, claim)
        else:  # it counts only if the later claim names it: "from Trellis to Quillboard"
            is_named = first.statement.left & claim.statement.values.words
            link = fact.link(claim, first, answer) if is_named else None
        if link is Relation.REPEATS:
            spells[0].claims.insert(0, claim)
        elif link in (Relation.REPLACES, Relation.DIFFERS):
            spells[:1] = [Spell([claim], None), spells[0]._replace(link=link)]
