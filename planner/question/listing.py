"""Recognises a question that names a kind of record: "last commit", "tickets from Bo"."""

from collections.abc import Collection
from functools import lru_cache

from planner.catalog import Catalog
from planner.fields import DEFAULT_KIND
from planner.question.wording import Route
from planner.text.english import word_set
from planner.text.tokenizer import Words, terms

_ANY_RECORD = frozenset(terms("message record entry note question ask"))
_HANDLING = frozenset(terms("make write author create push send show list get"))
_TOPIC_MARKERS = word_set("about regarding")


def named_kinds(
    spelt: Collection[str], catalog: Catalog, routes: Collection[Route]
) -> tuple[tuple[str, str], ...]:
    """Each term that is a word of a kind's name, with that kind.

    The default kind says nothing of a record, and a routed kind has wordings of its own.
    """
    if not (names := _names(frozenset(catalog.kinds))):
        return ()
    found = [
        (term, kind)
        for kind, name in names
        if all(term in spelt for term in name) and not any(kind in each.kinds for each in routes)
        for term in name
    ]
    return tuple(found)


def lists_records(
    spelt: dict[str, str], kinds: Collection[tuple[str, str]], words: Words, *, is_picked: bool
) -> bool:
    """Whether the terms only say what sort of record is wanted, and not what it is about.

    `is_picked` means that an order or a time chooses among them, which a singular noun needs.
    """
    nouns = _ANY_RECORD.union(dict(kinds)) if kinds else _ANY_RECORD
    if nouns.isdisjoint(spelt) or not nouns.issuperset(spelt.keys() - _HANDLING):
        return False
    is_plural = any(word.lower().endswith("s") for word in spelt.values())
    return (is_picked or is_plural) and _TOPIC_MARKERS.isdisjoint(words.bare)


@lru_cache(maxsize=256)
def _names(kinds: frozenset[str]) -> list[tuple[str, list[str]]]:
    return [(kind, terms(kind.replace("_", " "))) for kind in sorted(kinds - {DEFAULT_KIND})]
