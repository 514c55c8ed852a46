"""Finds the actors, threads and kinds of record that a question names."""

from typing import NamedTuple

from planner.catalog import Catalog
from planner.text.english import STOP_WORDS, word_set
from planner.text.tokenizer import Words

_LONGEST_NAME = 4  # words
# Names that are also ordinary words. They count as names only when capitalised.
_ALSO_WORDS = STOP_WORDS | word_set("""
    art bill chase dawn drew faith frank grace grant hope jack joy mark max pat ray rob rose sue
    agent assistant bot human system tool user
""")
_ROLES = word_set("agent assistant bot human user")
_MODALS = word_set("will may can")
_SUBJECTS = word_set("i you he she it we they the there this that my our")
_PREPOSITIONS = word_set("in at from during")
_THREAD_NOUNS = word_set("thread channel conversation chat")
_KIND_NOUNS = {"docs": "document", "documents": "document", "facts": "fact", "events": "event"}


class Mention(NamedTuple):
    """The words `first` to `last` name these values of a record field."""

    field: str
    values: tuple[str, ...]
    first: int
    last: int


def find_mentions(words: Words, catalog: Catalog) -> list[Mention]:
    """Actors first, in the order of the question, and then threads and kinds."""
    found = actor_mentions(words, catalog)
    return (
        found if _PREPOSITIONS.isdisjoint(words.folded) else found + _place_mentions(words, catalog)
    )


def actor_mentions(words: Words, catalog: Catalog) -> list[Mention]:
    """The longest name wins, so "Ana Silva" does not also mention an "Ana"."""
    first_names, bare = catalog.first_names, words.bare
    found: list[Mention] = []
    for at, word in enumerate(bare):
        if word not in first_names or (found and at <= found[-1].last):
            continue
        known, name = catalog.actors_by_name, tuple(bare[at : at + _LONGEST_NAME])
        while name and name not in known:
            name = name[:-1]
        if len(name) > 1 or (name and (word not in _ALSO_WORDS or _is_name(words, at))):
            found.append(Mention("actor", known[name], at, at + len(name) - 1))
    return found


def _is_name(words: Words, at: int) -> bool:
    """Whether one of `_ALSO_WORDS` is used as a name here."""
    folded = words.folded
    if words.bare[at] in _ROLES:  # "what did the user say", but not "the user table"
        return at >= 2 and folded[at - 1] == "the" and folded[at - 2] in ("did", "has")
    if at == 0 and folded[0] in _MODALS and len(folded) > 1:  # "Will Bo call?"
        return not (words.raw[1][0].isupper() or folded[1] in _SUBJECTS)
    return words.raw[at][0].isupper()


def _place_mentions(words: Words, catalog: Catalog) -> list[Mention]:
    """Phrases like "in the standup thread" and "from the docs"."""
    folded, found = words.folded, []
    for first, word in enumerate(folded[:-1]):
        if word not in _PREPOSITIONS:
            continue
        at = first + 1 + (folded[first + 1] in ("the", "our", "my"))
        if at == len(folded):
            continue
        raw, name = words.raw[at], folded[at]
        spellings = dict.fromkeys((raw, name, raw.title(), f"#{name}"))
        if threads := tuple(filter(catalog.threads.__contains__, spellings)):
            labelled = at + 1 < len(folded) and folded[at + 1] in _THREAD_NOUNS
            if labelled or not name.isdigit():  # "in 2021" is a date
                found.append(Mention("thread", threads, first, at + labelled))
        elif name in _KIND_NOUNS:
            found.append(Mention("kind", (_KIND_NOUNS[name],), first, at))
    return found
