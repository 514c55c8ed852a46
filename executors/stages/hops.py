"""Follows the names in the best hits to the records that complete them."""

from __future__ import annotations  # or nested functions would evaluate theirs with every call

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from executors.found import Entry
from executors.stages.matching import Matches, Values
from planner.catalog import PassKind
from planner.classes import QuestionClass
from planner.filters import having
from planner.plans import Pass, Plan, Purpose
from planner.settings import Signal
from planner.text.names import names, title_candidates
from planner.text.tokenizer import terms, tokens

TEXT_READ = 2000  # characters of a hit in which names are looked for

_MOST_NAMES = 24
_LIMIT = 20
_LEAD_SPREAD = 3  # a lead this far behind the best, in log-odds, counts 1/e as much


class Lead(NamedTuple):
    """A hit that answers part of the question, and the names in it that may lead to the rest."""

    entry: Entry
    weight: float
    names: dict[str, tuple[str, ...]]  # each with its terms
    actors: dict[str, tuple[str, ...]]  # the names that are actors', with whose they are


def find_leads(matches: Matches, logits: Values, followed: Sequence[Lead]) -> list[Lead]:
    """Unless the wording asks for a hop, only questions about documents and notes get one.

    Keywords and statements are looked up as they are, and chat is full of passing names.
    """
    plan = matches.plan
    asked = plan.reading.is_a(QuestionClass.MULTI_HOP)
    if not asked and (plan.reading.actors or plan.reading.vague or not plan.reading.is_question):
        return []
    done = {lead.entry.id for lead in followed}
    followable = (matches.share > 0) & (asked | ~matches.turns)
    leads: list[Lead] = []
    for row in np.argsort(-logits, kind="stable")[: plan.settings.hop_seeds]:
        entry = matches.entries[row]
        if entry.id not in done and followable[row]:
            weight = float(np.exp((logits[row] - logits.max()) / _LEAD_SPREAD))
            found = _new_names(plan, entry, asked, first=not leads)
            known = plan.catalog.actors_by_name
            actors = {name: known[key] for name in found if (key := _name_key(name)) in known}
            leads.append(Lead(entry, weight, found, actors))
    return leads


def hop_passes(matches: Matches, leads: Sequence[Lead], template: Pass) -> Iterator[Pass]:
    plan = matches.plan
    kind = PassKind.TEXT if PassKind.TEXT in plan.catalog.passes else PassKind.VECTOR
    base = replace(template, kind=kind, purpose=Purpose.HOP, limit=_LIMIT)
    for lead in leads:
        held = matches.held[matches.row_of[lead.entry.id]]
        missing = [word for word, has in zip(plan.reading.spellings, held, strict=True) if has < 1]
        if lead.names:
            yield replace(base, query=" ".join(dict.fromkeys((*lead.names, *missing))))
        if lead.actors and missing:
            speakers = having("actor", "$in", *(a for each in lead.actors.values() for a in each))
            yield replace(base, query=" ".join(missing), filter=base.filter & speakers)
        if PassKind.TITLE in plan.catalog.passes and plan.settings.uses(Signal.TITLES):
            keys = title_candidates(lead.entry.text[:TEXT_READ], capitalised=True)
            yield replace(base, kind=PassKind.TITLE, query="", targets=tuple(keys))


def _new_names(plan: Plan, entry: Entry, asked: bool, *, first: bool) -> dict[str, tuple[str, ...]]:
    text = entry.text[:TEXT_READ]
    own = {*plan.reading.terms, *terms(" ".join((entry.title or "", *plan.reading.actors)))}

    def new(candidates: Sequence[str]) -> list[tuple[str, tuple[str, ...]]]:
        spelt = ((name, tuple(terms(name))) for name in candidates)
        return [(name, parts) for name, parts in spelt if not own.issuperset(parts)]

    found = new(names(text))
    if asked and entry.actor and "i" in tokens(text):  # "I own billing"
        found += new([entry.actor])
    if asked and first and not found:  # notes in lower case: any new word may be the name
        found = new(tokens(text))
    return dict(found[:_MOST_NAMES])


def _name_key(name: str) -> tuple[str, ...]:
    return tuple(token.removesuffix("'s") for token in tokens(name))
