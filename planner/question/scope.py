"""Finds the actors, threads and kinds of record that a question names."""

import re
from itertools import pairwise
from typing import NamedTuple

from planner.catalog import Catalog
from planner.text.english import BASE_FORMS, STOP_WORDS, word_set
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
_EXCLUDING = word_set("not but except other")
# The words that stand before a name to rule out that actor's records.
_NOT_FROM = re.compile(
    r"(?<!\S)(?:not (from|by)|(from|by) (?:anyone|anybody) (?:but|except(?: for)?|other than))$"
)
_LONGEST_EXCLUSION = 4  # words
_ASKS_WHY = word_set("why reason reasons explain")  # which Bo's own records are likely to tell
_BE = word_set("is was are were am be been it's that's they're isn't wasn't aren't weren't")
_ANYTHING = word_set("there anything something any")
_WROTE = word_set("written said posted authored")
_JOINS_NAMES: tuple[list[str], ...] = ([], ["or"], ["nor"], ["and"])
_AFTER_NAMES = _PREPOSITIONS | word_set("or nor and about on since")
_SENTENCE_BREAK = re.compile(r"[.!?;\n]")


class Mention(NamedTuple):
    """The words `first` to `last` name these values of a record field, or "excluded" actors."""

    field: str
    values: tuple[str, ...]
    first: int
    last: int


def find_mentions(words: Words, catalog: Catalog) -> list[Mention]:
    """Actors first, in the order of the question, and then threads and kinds."""
    found = actor_mentions(words, catalog)
    if found and not _EXCLUDING.isdisjoint(words.folded) and not _asks_why(words):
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


def _asks_why(words: Words) -> bool:
    return not _ASKS_WHY.isdisjoint(words.bare) or ("how", "come") in pairwise(words.folded)


def _with_exclusions(words: Words, mentions: list[Mention]) -> list[Mention]:
    """Marks the actors in phrases like "not from Bo or Ana"."""
    folded, gaps = words.folded, words.pieces[::2]
    # An earlier sentence tells what happened: "I got a parcel, not from Bo. Who sent it?"
    breaks = (at for at in range(1, len(folded)) if _SENTENCE_BREAK.search(gaps[at]))
    last_sentence = max(breaks, default=0)
    may_follow = {len(folded), *(mention.first for mention in mentions)}
    contrasted: set[str] = set()  # as "by" is in "approved by Ana, not by Bo"
    marked: list[Mention] = []
    for mention in mentions:
        after, end = marked[-1].last + 1 if marked else 0, mention.last + 1
        lead_in = folded[max(mention.first - _LONGEST_EXCLUSION, after) : mention.first]
        if mention.first < last_sentence or folded[mention.last] != words.bare[mention.last]:
            pass  # "not from Bo's team" is not about Bo
        elif match := _NOT_FROM.search(" ".join(lead_in)):
            first = mention.first - len(match[0].split())
            if match[1] not in contrasted and _selects_records(folded, first, last_sentence):
                mention = mention._replace(field="excluded", first=first)
        elif marked and marked[-1].field == "excluded" and lead_in in _JOINS_NAMES:
            if end in may_follow or folded[end] in _AFTER_NAMES:
                mention = mention._replace(field="excluded", first=after)
        else:
            contrasted.update(lead_in[-1:])
        marked.append(mention)
    return marked


def _selects_records(folded: list[str], first: int, sentence: int) -> bool:
    """Whether the phrase at `first` says which records are wanted, and not what is the case."""
    if first <= sentence:
        return True
    before = folded[first - 1]
    if before in _ANYTHING or before in _WROTE:
        return True
    if before in _BE:  # "notes that are not from Bo", but not "the gift was not from Bo"
        return first > 1 and folded[first - 2] in ("that", "which") and first - 2 > sentence
    if folded[first] != "not" and (before.endswith("ed") or before in BASE_FORMS):
        return False  # "approved by anyone but Bo"
    # "Was the gift not from Bo?" is about Bo, and "is there anything on it not from Bo?" is not.
    return folded[sentence] not in _BE or folded[sentence + 1] in _ANYTHING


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
