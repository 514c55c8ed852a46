"""Finds the actors, threads and kinds of record that a question names."""

import re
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
_EXCLUDING = word_set("not except excluding other apart but besides aren't weren't isn't wasn't")
_WROTE = "(?:(?:written|sent|made|said|posted|authored|added) )?"
_BUT = "(?:but|except|other than|apart from|besides)"
# The words that stand before a name to rule out that actor's records.
_NOT_FROM = re.compile(
    f"\\b(?:(?:not|[a-z]+n't|except|other than) {_WROTE}(?:from|by)"
    "|excluding|except(?: for)?|but not"
    f"|(?:from|by) (?:anyone|anybody|everyone|everybody|someone|people) {_BUT})$"
)
_LONGEST_EXCLUSION = 4  # words
# "Why was it not sent by Bo?" and "is it not from Bo?" are about Bo.
_ASKS_ABOUT_IT = word_set("why is was are were isn't wasn't aren't weren't did does")


class Mention(NamedTuple):
    """The words `first` to `last` name these values of a record field, or "excluded" actors."""

    field: str
    values: tuple[str, ...]
    first: int
    last: int


def find_mentions(words: Words, catalog: Catalog) -> list[Mention]:
    """Actors first, in the order of the question, and then threads and kinds."""
    found = actor_mentions(words, catalog)
    if found and not _EXCLUDING.isdisjoint(words.folded) and words.folded[0] not in _ASKS_ABOUT_IT:
        found = _with_exclusions(words, found)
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


def _with_exclusions(words: Words, mentions: list[Mention]) -> list[Mention]:
    """Marks the actors in phrases like "not from Bo or Ana"."""
    marked: list[Mention] = []
    for mention in mentions:
        after = marked[-1].last + 1 if marked else 0
        lead_in = words.folded[max(mention.first - _LONGEST_EXCLUSION, after) : mention.first]
        if match := _NOT_FROM.search(" ".join(lead_in)):
            first = mention.first - len(match[0].split())
            mention = mention._replace(field="excluded", first=first)
        elif (
            marked and marked[-1].field == "excluded" and lead_in in ([], ["or"], ["nor"], ["and"])
        ):
            mention = mention._replace(field="excluded", first=after)
        marked.append(mention)
    return marked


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
