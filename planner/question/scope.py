"""Finds the actors, threads and kinds of record that a question names."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from planner.catalog import Catalog
from planner.text.english import STOP_WORDS, word_set
from planner.text.tokenizer import Word

_LONGEST_NAME = 4  # words
# These count as names only when capitalised.
_ALSO_WORDS = STOP_WORDS | word_set("""
    art bill chase dawn drew faith frank grace grant hope jack joy mark max pat ray rob rose sue
    agent assistant bot human system tool user
""")
_ROLES = word_set("agent assistant bot human user")
_MODALS = word_set("will may can")
_SUBJECTS = word_set("i you he she it we they the there this that my our")
_THREAD_NOUNS = word_set("thread channel conversation chat")
_KIND_NOUNS = {"docs": "document", "documents": "document", "facts": "fact", "events": "event"}


class Mention(NamedTuple):
    """The words `first` to `last` name these values of a record field."""

    field: str
    values: tuple[str, ...]
    first: int
    last: int


def find_mentions(words: Sequence[Word], catalog: Catalog) -> list[Mention]:
    return [*_actors(words, catalog), *_places(words, catalog)]


def _actors(words: Sequence[Word], catalog: Catalog) -> Iterator[Mention]:
    known = catalog.actors_by_name
    bare = tuple(word.bare for word in words)
    at = 0
    while known and at < len(words):
        longest = _LONGEST_NAME if bare[at] in catalog.first_names else 0
        for end in range(min(at + longest, len(words)), at, -1):
            if (actors := known.get(bare[at:end])) and (end > at + 1 or _is_name(words, at)):
                yield Mention("actor", actors, at, end - 1)
                at = end - 1
                break
        at += 1


def _is_name(words: Sequence[Word], at: int) -> bool:
    word = words[at]
    if word.bare not in _ALSO_WORDS:
        return True
    if word.bare in _ROLES:  # "what did the user say", but not "the user table"
        return at >= 2 and words[at - 1].folded == "the" and words[at - 2].folded in ("did", "has")
    if at == 0 and word.folded in _MODALS and len(words) > 1:  # "Will Bo call?"
        return not (words[1].capitalised or words[1].folded in _SUBJECTS)
    return word.capitalised


def _places(words: Sequence[Word], catalog: Catalog) -> Iterator[Mention]:
    """Phrases like "in the standup thread" and "from the docs"."""
    for first, word in enumerate(words[:-1]):
        if word.folded not in ("in", "at", "from", "during"):
            continue
        at = first + 1 + (words[first + 1].folded in ("the", "our", "my"))
        if at == len(words):
            continue
        name = words[at]
        spellings = dict.fromkeys((name.raw, name.folded, name.raw.title(), f"#{name.folded}"))
        if threads := tuple(spelling for spelling in spellings if spelling in catalog.threads):
            labelled = at + 1 < len(words) and words[at + 1].folded in _THREAD_NOUNS
            if labelled or not name.folded.isdigit():  # "in 2021" is a date
                yield Mention("thread", threads, first, at + labelled)
        elif name.folded in _KIND_NOUNS:
            yield Mention("kind", (_KIND_NOUNS[name.folded],), first, at)
