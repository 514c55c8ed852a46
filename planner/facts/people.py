"""Tells whether a sentence is about its speaker, or about a relative or a friend."""

import re
from collections.abc import Collection, Sequence

from planner.text.english import STOP_WORDS, TIME_WORDS, word_set
from planner.text.tokenizer import split_words, terms, token_terms

ASKER = word_set("i me we us user")
ASKERS = word_set("my our user")
_THIRD_PERSON = word_set("he she")
_THEIRS = word_set("his her their")
RELATIONS = frozenset(
    terms("""
    brother sister sibling mother mum mom father dad parent son daughter child kid baby wife husband
    partner spouse boyfriend girlfriend fiance fiancee aunt uncle cousin niece nephew grandmother
    grandfather grandma grandpa grandson granddaughter friend neighbour neighbor colleague coworker
    boss manager flatmate roommate
""")
)
_NO_NAMES = STOP_WORDS | TIME_WORDS | word_set("let day night morning evening still always never")
_LINKING_VERBS = word_set("is was has")
_POSSESSIVE = re.compile(r"['’]s$")


def first_term(word: str) -> str:
    return found[0] if (found := token_terms(word)) else ""


def is_of_another(
    sentence: str, stems: Sequence[str], asked: set[str], owned: set[str], askers: Collection[str]
) -> bool:
    """For a sentence with some of the question's terms. `owned` follow a "my" in the question."""
    _, raw, folded, bare = split_words(sentence)

    def is_another(at: int) -> bool:
        word = bare[at]
        is_name = raw[at][0].isupper() and word not in _NO_NAMES and not word.endswith("ly")
        is_person = word in _THIRD_PERSON or stems[at] in RELATIONS or is_name
        return is_person and word not in askers and stems[at] not in asked

    def owner_is_another(at: int) -> bool | None:
        """From the nearest possessive, with an adjective between at most. None if there is none."""
        for before in range(at - 1, max(at - 3, -1), -1):
            if bare[before] in ASKERS:
                return False
            if bare[before] in _THEIRS or _POSSESSIVE.search(folded[before]):
                return bare[before] in _THEIRS or is_another(before)
        return None

    if owners := {owner_is_another(at) for at, stem in enumerate(stems) if stem in owned} - {None}:
        return all(owners)
    if any(word in askers for word in bare):
        return False
    # The subject stands before the first of the question's terms: "Tom is allergic".
    first = next(at for at, stem in enumerate(stems) if stem in asked)
    if any(bare[at] in _THIRD_PERSON or stems[at] in RELATIONS for at in range(first)):
        return True
    is_clause = first == 1 or (first == 2 and bare[1] in _LINKING_VERBS)
    is_verb = first == 2 or (first == 1 and bare[1] != stems[1])  # "Tom lives", not "Leeds flat"
    return is_clause and is_verb and not owned and is_another(0)
