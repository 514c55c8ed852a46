"""Signals from what a record says."""

import numpy as np

from executors.stages.matching import Matches, Values
from planner.names import title_key
from planner.text import terms

Features = dict[str, Values]


def words(matches: Matches) -> Features:
    return {"words": matches.words, "word_share": matches.share}


def meaning(matches: Matches) -> Features:
    return {} if matches.cosines is None else {"meaning": matches.cosines}


def identifiers(matches: Matches) -> Features:
    codes = matches.plan.reading.identifiers
    return {"identifier": (matches.counts(codes) > 0).mean(axis=1)} if codes else {}


def titles(matches: Matches) -> Features:
    """A title that the question names, worth the share of the question that it makes up."""
    keys = [entry.analysis.title_key for entry in matches.entries]
    if not any(keys):
        return {}
    named = named_titles(title_key(f"{matches.plan.request.question} ()"), keys)
    importance = dict(zip(matches.plan.reading.terms, matches.importance, strict=True))
    worth = {key: sum(importance.get(term, 0) for term in set(terms(key))) for key in named}
    shares = np.array([worth.get(key or "", 0.0) for key in keys])
    return {"title": np.sqrt(shares)}


def named_titles(text_key: str, keys: list[str | None]) -> set[str]:
    """The keys that the text names, leaving out those that are only part of a longer one."""
    rest, named = f" {text_key} ", set()
    for key in sorted({key for key in keys if key and key in rest}, key=lambda k: (-len(k), k)):
        if f" {key} " in rest:
            named.add(key)
            rest = rest.replace(f" {key} ", " | ")
    return named


def aggregation(matches: Matches) -> Features:
    return {"counted": counted(matches).astype(np.float64)}


def counted(matches: Matches) -> np.ndarray:
    """The entries that an aggregation counts."""
    from planner.classify import QuestionClass

    reading = matches.plan.reading
    if not reading.is_a(QuestionClass.AGGREGATION):
        return np.zeros(len(matches), bool)
    if reading.vague or not reading.terms:
        return np.ones(len(matches), bool)
    return matches.share >= max(0.9 * matches.share.max(initial=0), 0.3)
