"""Signals from the names that link a candidate to one of the best hits."""

from collections.abc import Sequence

import numpy as np

from executors.stages.hops import TEXT_READ, Lead
from executors.stages.matching import Matches, Values
from executors.stages.signals.content import Features, named_titles
from planner.text.tokenizer import terms

_FEATURES = ("link", "link_subject", "link_completes", "completes_lead", "leads_on")
_LEAST_MISSING = 0.15  # so that a lead which lacks almost nothing cannot be completed for free
_WORTH_TELLING = 0.2


def links(matches: Matches, leads: Sequence[Lead]) -> tuple[Features, dict[int, str]]:
    """The features, and for each row that a hop reached, the way it went."""
    present = [lead for lead in leads if lead.entry.id in matches.row_of]
    if not present:
        return {}, {}
    features = {name: np.zeros(len(matches)) for name in _FEATURES}
    paths: dict[int, str] = {}
    for lead in present:
        row = matches.row_of[lead.entry.id]
        weight = lead.weight * (np.arange(len(matches)) != row)
        names, mention, subject = _names_shared(matches, lead)
        link, about = weight * mention.max(axis=0), weight * subject.max(axis=0)
        supplied = np.maximum(matches.held - matches.held[row], 0) @ matches.importance
        rest = supplied / max(1 - matches.share[row], _LEAST_MISSING)
        either_way = np.maximum(link, weight * _mentions_of_title(matches, lead))
        leads_on = np.zeros(len(matches))
        leads_on[row] = (np.maximum(link, about) * rest).max()
        found = (link, about, either_way * rest, weight * supplied, leads_on)
        for name, values in zip(_FEATURES, found, strict=True):
            np.maximum(features[name], values, out=features[name])
        for reached in np.flatnonzero(np.maximum(link, about) >= _WORTH_TELLING).tolist():
            name = names[int((mention + subject)[:, reached].argmax())]
            paths.setdefault(reached, f"hop from {lead.entry.id} through {name!r}")
    return dict(features), paths


def _names_shared(matches: Matches, lead: Lead) -> tuple[list[str], Values, Values]:
    """A row for each name in the lead: how tellingly each entry mentions it, and is about it."""
    keys = matches.column("title_key")
    titles = named_titles(lead.entry.text[:TEXT_READ], keys) - {lead.entry.title_key}
    titles -= named_titles(matches.plan.request.question, keys)
    names = [*lead.names, *sorted(titles), ""]  # the last keeps the arrays from being empty
    mention, subject = np.zeros((2, len(names), len(matches)))
    for at, (name, parts) in enumerate(lead.names.items()):
        places = matches.find(parts)
        holds, opens = places >= 0, places == 0
        if name in lead.actors:
            holds = holds | matches.among(matches.actors, lead.actors[name])
        if (others := holds.sum() - 1) > 0:
            rarity = matches.rarity(parts)
            mention[at], subject[at] = holds * rarity / others**0.5, opens * rarity
    for at, title in enumerate(sorted(titles), len(lead.names)):
        subject[at] = matches.among(keys, [title]) * matches.rarity(terms(title))
    return names, mention, subject


def _mentions_of_title(matches: Matches, lead: Lead) -> Values:
    key = lead.entry.title_key
    if not key or not (parts := terms(key)):
        return np.zeros(len(matches))
    others = ~matches.among(matches.column("title_key"), [key])
    return np.asarray((matches.find(parts) >= 0) * others * matches.rarity(parts), np.float64)
