"""Follows the names in the best hits to the records that complete them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from executors.found import Entry
from executors.stages.matching import Matches, Values
from executors.stages.signals.content import Features
from planner.catalog import PassKind
from planner.classify import QuestionClass
from planner.names import names, title_candidates
from planner.plans import Pass, Purpose
from planner.settings import Signal
from planner.text import terms

_TEXT_READ = 2000  # characters of a hit in which names are looked for
_MOST_NAMES = 24
_LIMIT = 20


class Lead(NamedTuple):
    """A hit that answers part of the question, and the names in it that may lead to the rest."""

    entry: Entry
    weight: float
    names: dict[str, tuple[str, ...]]  # each with its terms


def find_leads(matches: Matches, logits: Values, followed: Sequence[Lead]) -> list[Lead]:
    reading = matches.plan.reading
    if not reading.terms or (reading.actors and not reading.is_a(QuestionClass.MULTI_HOP)):
        return []
    done = {lead.entry.id for lead in followed}
    leads = []
    for row in np.argsort(-logits, kind="stable")[: matches.plan.settings.hop_seeds]:
        entry = matches.entries[row]
        if entry.id not in done and matches.share[row] > 0:
            weight = float(np.exp((logits[row] - logits.max()) / 3))
            leads.append(Lead(entry, weight, _new_names(entry, reading.terms)))
    return leads


def hop_passes(matches: Matches, leads: Sequence[Lead], template: Pass) -> Iterator[Pass]:
    plan = matches.plan
    base = replace(template, purpose=Purpose.HOP, limit=_LIMIT)
    for lead in leads:
        held = matches.held[matches.row_of[lead.entry.id]]
        missing = [word for word, has in zip(plan.reading.spellings, held, strict=True) if has < 1]
        if lead.names:
            kind = PassKind.TEXT if PassKind.TEXT in plan.pass_kinds else PassKind.VECTOR
            yield replace(base, kind=kind, query=" ".join((*lead.names, *missing)))
        if PassKind.TITLE in plan.pass_kinds and plan.settings.uses(Signal.TITLES):
            keys = title_candidates(lead.entry.text[:_TEXT_READ], capitalised=True)
            yield replace(base, kind=PassKind.TITLE, query="", targets=tuple(keys))


def links(matches: Matches, leads: Sequence[Lead]) -> tuple[Features, dict[int, str]]:
    return {}, {}


def _new_names(entry: Entry, known: Sequence[str]) -> dict[str, tuple[str, ...]]:
    own = {*known, *terms(entry.title or "")}
    found = {name: tuple(terms(name)) for name in names(entry.text[:_TEXT_READ])}
    fresh = [(name, parts) for name, parts in found.items() if not own.issuperset(parts)]
    return dict(fresh[:_MOST_NAMES])
