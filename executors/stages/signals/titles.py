"""A title that the question names. It is worth more the more of the question it makes up."""

from collections.abc import Collection

import numpy as np

from executors.candidates import Candidates
from executors.stages.signals.base import Feature, Features, RankingSignal
from planner.text.names import plain_words
from planner.text.tokenizer import terms


def measure(candidates: Candidates) -> Features:
    if not (keys := title_keys(candidates)):
        return {}
    importance = dict(zip(candidates.reading.terms, candidates.importance.tolist(), strict=True))
    worth = np.zeros(len(candidates))
    for key in titles_in(candidates.plan.request.question, keys):
        share = sum(importance.get(term, 0) for term in dict.fromkeys(terms(key)))
        worth[candidates.labelled("title_key", [key])] = share**0.5
    return {"title": worth}


def title_keys(candidates: Candidates) -> list[str]:
    """The keys of the candidates' titles."""
    if not (titles := candidates.table.labels["title_key"]):
        return []
    codes = set(candidates.codes("title_key").tolist())
    return list(filter(None, map(titles.names.__getitem__, codes)))


def titles_in(text: str, keys: Collection[str]) -> set[str]:
    """The keys that `text` names, but not those that are only part of a longer one."""
    if not keys:
        return set()
    rest, named = f" {plain_words(text)} ", set()
    for key in sorted(filter(rest.__contains__, keys), key=lambda key: (-len(key), key)):
        if f" {key} " in rest:
            named.add(key)
            rest = rest.replace(f" {key} ", " | ")
    return named


SIGNAL = RankingSignal(
    "titles",
    measure,
    [Feature("title", "the question names its title", "its title is in the question")],
)
