"""Signals from what a record says."""

from collections.abc import Sequence

import numpy as np

from executors.stages.matching import Flags, Matches, Values
from planner.classes import QuestionClass
from planner.text.names import plain_words
from planner.text.tokenizer import terms

Features = dict[str, Values | Flags]

_NEARLY_THE_BEST = 0.9
_LEAST_COUNTED = 0.5  # share of the question's words


def words(matches: Matches) -> Features:
    return {"words": matches.words}


def meaning(matches: Matches) -> Features:
    return {} if matches.cosines is None else {"meaning": matches.cosines}


def identifiers(matches: Matches) -> Features:
    codes = matches.plan.reading.identifiers
    return (
        {"identifier": np.mean([matches.counts(code) > 0 for code in codes], axis=0)}
        if codes
        else {}
    )


def names(matches: Matches) -> Features:
    """A name from the question, whole. The fewer candidates hold it, the more it tells."""
    if not matches.plan.reading.names:
        return {}
    holders = np.array([matches.find(name) >= 0 for name in matches.plan.reading.names])
    return {"name": (holders / np.maximum(holders.sum(axis=1, keepdims=True), 1)).max(axis=0)}


def titles(matches: Matches) -> Features:
    """A title that the question names, worth more the more of the question it makes up."""
    keys = matches.column("title_key")
    if not any(keys):
        return {}
    importance = dict(zip(matches.plan.reading.terms, matches.importance, strict=True))
    worth: dict[str | None, float] = {
        key: sum(importance.get(term, 0) for term in dict.fromkeys(terms(key)))
        for key in named_titles(matches.plan.request.question, keys)
    }
    return {"title": np.sqrt([worth.get(key, 0.0) for key in keys])}


def named_titles(text: str, keys: Sequence[str | None]) -> set[str]:
    """The title keys that `text` names, but not those that are only part of a longer one."""
    if not any(keys):
        return set()
    rest, named = f" {plain_words(text)} ", set()
    for key in sorted({key for key in keys if key and key in rest}, key=lambda k: (-len(k), k)):
        if f" {key} " in rest:
            named.add(key)
            rest = rest.replace(f" {key} ", " | ")
    return named


def aggregation(matches: Matches) -> Features:
    counting = matches.plan.reading.is_a(QuestionClass.AGGREGATION)
    return {"counted": counted(matches)} if counting else {}


def counted(matches: Matches) -> Flags:
    """The entries that an aggregation counts; none for a question of another class."""
    reading = matches.plan.reading
    if not reading.is_a(QuestionClass.AGGREGATION):
        return np.zeros(len(matches), bool)
    if reading.vague or not reading.terms:
        fits = np.ones(len(matches), bool)
    else:
        shares = matches.subject_share
        fits = shares >= max(_NEARLY_THE_BEST * shares.max(initial=0), _LEAST_COUNTED)
    if matches.restating is not None:  # or one occasion would count twice
        fits &= ~matches.restating
    return fits & matches.in_scope
